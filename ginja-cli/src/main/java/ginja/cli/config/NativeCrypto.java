package ginja.cli.config;

import com.amazon.corretto.crypto.provider.AmazonCorrettoCryptoProvider;
import java.util.concurrent.CompletableFuture;

/**
 * AES, SHA and TLS from AWS-LC, for commands that move much data. The JDK's own are as fast only
 * after seconds of compiling. They make the same bytes, and serve on if the library cannot load.
 */
public final class NativeCrypto {
    private static volatile CompletableFuture<?> loaded = CompletableFuture.completedFuture(null);

    private NativeCrypto() {}

    @SuppressWarnings(
            "UnnecessaryLambda") // A method reference would load the class on this thread.
    public static void startLoading() {
        loaded = CompletableFuture.runAsync(() -> AmazonCorrettoCryptoProvider.install());
    }

    /** A connection keeps the cipher that it began with. */
    public static void await() {
        loaded.join();
    }
}
