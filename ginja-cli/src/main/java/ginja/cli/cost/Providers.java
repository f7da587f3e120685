package ginja.cli.cost;

import ginja.core.UsageException;
import ginja.core.store.StoreUrl;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells from a store's URL who sends the bill. */
final class Providers {
    private static final Map<String, String> BY_DOMAIN =
            Map.of(
                    "amazonaws.com", "s3",
                    "r2.cloudflarestorage.com", "r2",
                    "backblazeb2.com", "b2",
                    "storage.googleapis.com", "gcs");

    private Providers() {}

    /** Empty for a directory, and for a server that has no price list. */
    static Optional<String> of(String store, Map<String, String> environment) {
        StoreUrl url = StoreUrl.parse(store);
        return switch (url.scheme()) {
            case "azure" -> Optional.of("azure");
            case "gs" -> Optional.of("gcs");
            case "s3" ->
                    Stream.of(
                                    url.options().get("endpoint"),
                                    environment.get("AWS_ENDPOINT_URL_S3"),
                                    environment.get("AWS_ENDPOINT_URL"))
                            .filter(Objects::nonNull)
                            .filter(endpoint -> !endpoint.isBlank())
                            .findFirst()
                            .map(Providers::ofEndpoint)
                            .orElse(Optional.of("s3"));
            case "file" -> Optional.empty();
            default ->
                    throw new UsageException(
                            "there is no store of the kind %s://".formatted(url.scheme()),
                            "write it with s3://, azure://, gs:// or file://");
        };
    }

    private static Optional<String> ofEndpoint(String endpoint) {
        String url = endpoint.strip().toLowerCase(Locale.ROOT);
        return BY_DOMAIN.entrySet().stream()
                .filter(
                        domain ->
                                url.matches(
                                        "\\w+://([^/]*\\.)?%s([:/].*)?"
                                                .formatted(Pattern.quote(domain.getKey()))))
                .map(Map.Entry::getValue)
                .findAny();
    }
}
