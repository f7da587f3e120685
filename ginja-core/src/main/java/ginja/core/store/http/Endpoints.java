package ginja.core.store.http;

import ginja.core.UsageException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;

/** A server's address as a person typed it. Errors never quote it, as it may hold a secret. */
public final class Endpoints {
    private static final int MAX_PORT = 65_535;

    private Endpoints() {}

    /** The source reads like "in the store's URL". */
    public static URI checked(String text, String source) {
        URI uri;
        try {
            uri = new URI(text.strip().replaceAll("/+$", ""));
        } catch (URISyntaxException e) {
            throw malformed(source);
        }
        String scheme = String.valueOf(uri.getScheme()).toLowerCase(Locale.ROOT);
        if (!(scheme.equals("http") || scheme.equals("https"))
                || uri.getHost() == null
                || uri.getPort() > MAX_PORT
                || uri.getRawUserInfo() != null
                || uri.getRawQuery() != null
                || uri.getRawFragment() != null) {
            throw malformed(source);
        }
        return URI.create(scheme + ":" + uri.getRawSchemeSpecificPart());
    }

    public static UsageException malformed(String source) {
        return new UsageException(
                "the endpoint %s is malformed".formatted(source),
                "write it like https://host or http://host:9000, with no credentials in it");
    }
}
