package ginja.core.store.s3;

import static ginja.core.store.ObjectStore.MAX_OBJECT_BYTES;

import ginja.core.DamageException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;

/** Reads the answer to a GET: exactly the bytes that were asked for, or an error. */
final class S3Bodies {
    private static final Pattern CONTENT_RANGE =
            Pattern.compile("bytes (\\d{1,18})-(\\d{1,18})/(\\d{1,18}|\\*)");

    private S3Bodies() {}

    static byte[] whole(String key, ResponseInputStream<GetObjectResponse> body)
            throws IOException {
        Long declared = body.response().contentLength();
        if (declared != null && declared <= MAX_OBJECT_BYTES) {
            return exactly(body, declared.intValue());
        }
        if (declared == null) {
            requireAnEnd(body.response());
            byte[] bytes = body.readNBytes(MAX_OBJECT_BYTES);
            if (body.read() < 0) {
                return bytes;
            }
        }
        throw new DamageException(key, "is larger than any object Ginja writes");
    }

    static byte[] range(ResponseInputStream<GetObjectResponse> body, long offset, int length)
            throws IOException {
        GetObjectResponse response = body.response();
        if (response.contentRange() == null && response.sdkHttpResponse().statusCode() == 200) {
            // The server ignored the range, and is sending the whole object.
            requireAnEnd(response);
            return skip(body, offset) ? body.readNBytes(length) : new byte[0];
        }
        Matcher range = CONTENT_RANGE.matcher(String.valueOf(response.contentRange()));
        if (range.matches() && Long.parseLong(range.group(1)) == offset) {
            long end = Long.parseLong(range.group(2)) + 1;
            boolean reachesObjectEnd = range.group(3).equals(Long.toString(end));
            if (end > offset && (end - offset >= length || reachesObjectEnd)) {
                return exactly(body, (int) Math.min(length, end - offset));
            }
        }
        throw new IOException("the server sent another range than was asked for");
    }

    /** Where only a closed connection ends the body, half of it looks like the whole. */
    private static void requireAnEnd(GetObjectResponse response) throws IOException {
        if (response.contentLength() == null
                && response.sdkHttpResponse().firstMatchingHeader("Transfer-Encoding").isEmpty()) {
            throw new IOException("the answer does not state its length");
        }
    }

    private static byte[] exactly(InputStream body, int length) throws IOException {
        byte[] bytes = new byte[length];
        if (body.readNBytes(bytes, 0, length) < length) {
            throw new EOFException("the body ended early");
        }
        return bytes;
    }

    /** False if the object ends first. Reads, so that the watchdog sees the bytes move. */
    private static boolean skip(InputStream body, long count) throws IOException {
        byte[] scratch = new byte[8 << 10];
        for (long left = count; left > 0; ) {
            int read = body.read(scratch, 0, (int) Math.min(left, scratch.length));
            if (read < 0) {
                return false;
            }
            left -= read;
        }
        return true;
    }
}
