package ginja.cli.config;

import ginja.core.UsageException;
import ginja.core.platform.Platform;
import ginja.core.platform.SystemPlatform;
import ginja.core.repository.Repository;
import ginja.core.store.ObjectStore;
import ginja.core.store.RetryingStore;
import ginja.core.store.Stores;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where the repository is, and what opens it. */
public final class StoreOptions {
    @Option(
            names = "--store",
            paramLabel = "URL",
            description =
                    "file:///dir, s3://bucket/prefix, azure://container/prefix or gs://bucket/prefix. Repeat it for several stores.")
    List<String> typedUrls = new ArrayList<>();

    @Option(
            names = "--passphrase-file",
            paramLabel = "FILE",
            description = "Read the passphrase from a file, in place of GINJA_PASSPHRASE.")
    @Nullable Path passphraseFile;

    @Option(
            names = "--passphrase-command",
            paramLabel = "COMMAND",
            description = "Read the passphrase from a shell command's output.")
    @Nullable String passphraseCommand;

    @Option(names = "--no-encryption", description = "The store is not encrypted.")
    boolean noEncryption;

    /** One value may hold several, with spaces or commas between them, as GINJA_STORE must. */
    public List<String> urls() {
        if (typedUrls.isEmpty()) {
            throw new UsageException("no store was given", "add --store URL, or set GINJA_STORE");
        }
        return typedUrls.stream()
                .flatMap(typed -> Stream.of(typed.strip().split("[\\s,]+(?=\\w+://)")))
                .toList();
    }

    public String url() {
        List<String> urls = urls();
        if (urls.size() > 1) {
            throw new UsageException(
                    "this command takes one store, and %d were given".formatted(urls.size()),
                    "name one with --store");
        }
        return urls.get(0);
    }

    public RetryingStore connect(Platform platform, boolean fences) {
        ObjectStore store = Stores.open(url());
        NativeCrypto.await();
        return new RetryingStore(store, platform, fences);
    }

    /** For commands that only read. */
    public Repository open() {
        Platform platform = new SystemPlatform();
        return Repository.open(connect(platform, true), platform, passphrase());
    }

    public boolean waivesEncryption() {
        return noEncryption;
    }

    /** Null if none was given. */
    public @Nullable String passphrase() {
        if (Stream.of(passphraseFile != null, passphraseCommand != null, noEncryption)
                        .filter(given -> given)
                        .count()
                > 1) {
            throw new UsageException(
                    "--passphrase-file, --passphrase-command and --no-encryption exclude each other",
                    "give one of them");
        }
        return noEncryption
                ? null
                : Passphrases.read(passphraseFile, passphraseCommand, "GINJA_PASSPHRASE");
    }
}
