package ginja.core.store.s3;

import ginja.core.store.StoreException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.profiles.ProfileFileLocation;
import software.amazon.awssdk.utils.SdkAutoCloseable;

/**
 * The SDK's credential chain, started afresh when one of its files changes. The SDK's own reloading
 * misses a file that appears later, or that is replaced by one with an older time.
 */
final class ReloadingCredentials implements AwsCredentialsProvider, SdkAutoCloseable {
    private final String location;
    private @Nullable DefaultCredentialsProvider chain;
    private List<Map<String, Object>> fileVersions = List.of();

    ReloadingCredentials(String location) {
        this.location = location;
    }

    static ProfileFile readProfiles() {
        try {
            return ProfileFile.defaultProfileFile();
        } catch (IllegalArgumentException | IllegalStateException | UncheckedIOException e) {
            // The parser's message may quote a line, and so a secret.
            throw new StoreException(
                    StoreException.Kind.REFUSED,
                    "cannot read %s or %s as an AWS settings file"
                            .formatted(
                                    ProfileFileLocation.credentialsFilePath(),
                                    ProfileFileLocation.configurationFilePath()),
                    "mend it: a [profile] line comes first, then lines of name = value",
                    null);
        }
    }

    @Override
    public AwsCredentials resolveCredentials() {
        DefaultCredentialsProvider current = currentChain();
        try {
            return current.resolveCredentials();
        } catch (RuntimeException e) {
            throw new StoreException(
                    StoreException.Kind.REFUSED,
                    "found no credentials for " + location,
                    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, put them in %s, or renew the"
                                    .formatted(ProfileFileLocation.credentialsFilePath())
                            + " role or login that supplies them",
                    e);
        }
    }

    @Override
    public synchronized void close() {
        if (chain != null) {
            chain.close();
            chain = null;
        }
    }

    private synchronized DefaultCredentialsProvider currentChain() {
        List<Map<String, Object>> versions =
                List.of(
                        versionOf(ProfileFileLocation.credentialsFilePath()),
                        versionOf(ProfileFileLocation.configurationFilePath()));
        if (chain == null || !versions.equals(fileVersions)) {
            ProfileFile profiles = readProfiles();
            close();
            chain = DefaultCredentialsProvider.builder().profileFile(profiles).build();
            fileVersions = versions;
        }
        return chain;
    }

    private static Map<String, Object> versionOf(Path file) {
        // Most machines have neither file, and every request asks.
        if (!file.toFile().exists()) {
            return Map.of();
        }
        try {
            return Files.readAttributes(file, "unix:ino,size,ctime");
        } catch (IOException absent) {
            return Map.of();
        }
    }
}
