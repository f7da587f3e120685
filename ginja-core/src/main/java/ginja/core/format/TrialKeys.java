package ginja.core.format;

import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * The names of the objects that a check of the store writes. They are no part of a repository, and
 * sort after all of its names, so that those which cannot be deleted hide nothing in a listing.
 */
public final class TrialKeys {
    public static final String PREFIX = "trial/";
    public static final int ID_BYTES = 8;

    private static final Pattern KEY = Pattern.compile("trial/\\p{XDigit}{16}/\\d");

    private TrialKeys() {}

    public static String folder(byte[] id) {
        return PREFIX + HexFormat.of().formatHex(id) + "/";
    }

    public static boolean matches(String key) {
        return KEY.matcher(key).matches();
    }
}
