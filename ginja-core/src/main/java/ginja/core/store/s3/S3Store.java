package ginja.core.store.s3;

import ginja.core.store.ObjectStore;
import ginja.core.store.StoredObject;
import ginja.core.store.http.Listing;
import ginja.core.store.http.Watchdog;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.DeleteObjectsRequest;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Request;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.ObjectIdentifier;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;
import software.amazon.awssdk.services.s3.model.S3Error;
import software.amazon.awssdk.utils.IoUtils;
import software.amazon.awssdk.utils.Md5Utils;

/** A store under a prefix of a bucket, on AWS or on any server that speaks S3. */
public final class S3Store implements ObjectStore {
    public static final Duration SILENCE_LIMIT = Watchdog.SILENCE_LIMIT;

    private static final int MAX_KEYS_PER_REQUEST = 1000;

    private final S3Address address;
    private final AwsCredentialsProvider credentials;
    private final Duration silenceLimit;

    // Made at the first call, because finding the region may itself take a request.
    private @Nullable SdkHttpClient http;
    private @Nullable S3Client client;

    private boolean closed;

    private volatile @Nullable S3Uploader shortcut;

    /** Takes credentials from where AWS's own tools take them. */
    public S3Store(S3Address address) {
        this(address, new ReloadingCredentials(address), SILENCE_LIMIT);
    }

    public S3Store(S3Address address, AwsCredentialsProvider credentials, Duration silenceLimit) {
        this.address = address;
        this.credentials = credentials;
        this.silenceLimit = silenceLimit;
    }

    @Override
    public String location() {
        return address.url();
    }

    @Override
    public Optional<byte[]> get(String key) {
        return read(key, null, body -> S3Bodies.whole(key, body));
    }

    @Override
    public Optional<byte[]> getRange(String key, long offset, int length) {
        if (offset < 0 || length < 0 || length > MAX_OBJECT_BYTES) {
            throw new IllegalArgumentException("bad range: %d+%d".formatted(offset, length));
        }
        if (length == 0) {
            // HTTP has no empty range.
            return getRange(key, offset, 1).map(bytes -> Arrays.copyOf(bytes, 0));
        }
        String range = "bytes=" + offset + "-" + (offset + length - 1);
        return read(key, range, body -> S3Bodies.range(body, offset, length));
    }

    @Override
    public boolean create(String key, byte[] bytes) {
        try {
            upload(key, bytes, true);
            return true;
        } catch (SdkException | UncheckedIOException e) {
            if (e instanceof AwsServiceException answer) {
                if (answer.statusCode() == 412) {
                    return false;
                }
                if (answer.statusCode() == 501) {
                    throw failuresOf("write " + key + " to").noConditionalCreate(answer);
                }
            }
            throw failuresOf("write " + key + " to").of(e);
        }
    }

    @Override
    public void put(String key, byte[] bytes) {
        try {
            upload(key, bytes, false);
        } catch (SdkException | UncheckedIOException e) {
            throw failuresOf("write " + key + " to").of(e);
        }
    }

    @Override
    public List<StoredObject> list(String prefix, String startAfter, int limit) {
        Listing listing = new Listing(address.keyPrefix(), prefix, startAfter, limit);
        return listing.gather((token, rows) -> page(listing, token, rows), failuresOf("list"));
    }

    @Override
    public void delete(List<String> keys) {
        for (int from = 0; from < keys.size(); from += MAX_KEYS_PER_REQUEST) {
            deleteBatch(keys.subList(from, Math.min(keys.size(), from + MAX_KEYS_PER_REQUEST)));
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        IoUtils.closeIfCloseable(client, null);
        IoUtils.closeIfCloseable(http, null);
        IoUtils.closeIfCloseable(credentials, null);
    }

    private interface BodyReader {
        byte[] read(ResponseInputStream<GetObjectResponse> body) throws IOException;
    }

    private Optional<byte[]> read(String key, @Nullable String range, BodyReader reader) {
        GetObjectRequest request =
                GetObjectRequest.builder()
                        .bucket(address.bucket())
                        .key(address.keyPrefix() + key)
                        .range(range)
                        .build();
        try {
            return Optional.of(readAndRelease(client().getObject(request), reader));
        } catch (SdkException | IOException | UncheckedIOException e) {
            if (e instanceof AwsServiceException answer) {
                // Any other 404 may be a missing bucket, or a proxy's error page.
                if (answer.statusCode() == 404 && S3Failures.codeOf(answer).equals("NoSuchKey")) {
                    return Optional.empty();
                }
                if (answer.statusCode() == 416 && range != null) {
                    return Optional.of(new byte[0]);
                }
            }
            throw failuresOf("read " + key + " from").of(e);
        }
    }

    private static byte[] readAndRelease(
            ResponseInputStream<GetObjectResponse> body, BodyReader reader) throws IOException {
        boolean drained = false;
        try {
            byte[] bytes = reader.read(body);
            drained = body.read() < 0;
            return bytes;
        } finally {
            if (drained) {
                body.close();
            } else {
                // Closing would first download the rest, to save the connection.
                body.abort();
            }
        }
    }

    private void upload(String key, byte[] bytes, boolean onlyIfFree) {
        String path = address.keyPrefix() + key;
        S3Uploader uploader = bytes.length <= S3Uploader.MAX_BYTES ? shortcut : null;
        boolean tagged;
        try {
            tagged =
                    uploader == null
                            ? uploadByClient(path, bytes, onlyIfFree)
                            : uploader.put(http(), credentials, path, bytes, onlyIfFree);
        } catch (AwsServiceException refusal) {
            // The client may know better, as it does when this machine's clock is wrong.
            shortcut = null;
            throw refusal;
        }
        // A proxy's sign-in page also says 200, and must not confirm a commit.
        if (!tagged) {
            throw failuresOf("write " + key + " to").foreign("the answer has no ETag");
        }
    }

    private boolean uploadByClient(String path, byte[] bytes, boolean onlyIfFree) {
        AtomicReference<S3Uploader> learnt = new AtomicReference<>();
        Consumer<SdkHttpRequest> learn = sent -> S3Uploader.like(sent, path).ifPresent(learnt::set);
        PutObjectRequest request =
                PutObjectRequest.builder()
                        .bucket(address.bucket())
                        .key(path)
                        .ifNoneMatch(onlyIfFree ? "*" : null)
                        .contentMD5(Md5Utils.md5AsBase64(bytes))
                        .overrideConfiguration(
                                settings ->
                                        settings.putExecutionAttribute(S3Dialect.ON_SENDING, learn))
                        .build();
        // RequestBody.fromBytes would copy them.
        RequestBody body =
                RequestBody.fromContentProvider(
                        () -> new ByteArrayInputStream(bytes),
                        bytes.length,
                        "application/octet-stream");
        boolean tagged = client().putObject(request, body).eTag() != null;
        shortcut = learnt.get();
        return tagged;
    }

    private Listing.Page page(Listing listing, @Nullable String token, int rows) {
        ListObjectsV2Request request =
                ListObjectsV2Request.builder()
                        .bucket(address.bucket())
                        .prefix(listing.namePrefix())
                        .startAfter(listing.startName())
                        .continuationToken(token)
                        .maxKeys(Math.min(rows, MAX_KEYS_PER_REQUEST))
                        .build();
        ListObjectsV2Response page;
        try {
            page = client().listObjectsV2(request);
        } catch (SdkException | UncheckedIOException e) {
            throw failuresOf("list").of(e);
        }
        // The SDK reads any well-formed page, or none, as an empty listing.
        if (page.isTruncated() == null) {
            throw failuresOf("list").foreign("the answer is not an S3 listing");
        }
        return new Listing.Page(
                page.contents().stream()
                        .map(row -> new StoredObject(row.key(), row.size(), row.lastModified()))
                        .toList(),
                page.isTruncated()
                        ? Objects.requireNonNullElse(page.nextContinuationToken(), "")
                        : null);
    }

    private void deleteBatch(List<String> keys) {
        List<ObjectIdentifier> objects =
                keys.stream()
                        .map(
                                key ->
                                        ObjectIdentifier.builder()
                                                .key(address.keyPrefix() + key)
                                                .build())
                        .toList();
        DeleteObjectsRequest request =
                DeleteObjectsRequest.builder()
                        .bucket(address.bucket())
                        .delete(batch -> batch.objects(objects).quiet(true))
                        .build();
        List<S3Error> errors;
        try {
            errors = client().deleteObjects(request).errors();
        } catch (SdkException | UncheckedIOException e) {
            throw failuresOf("delete from").of(e);
        }
        for (S3Error error : errors) {
            if (!"NoSuchKey".equals(error.code())) {
                throw failuresOf("delete from").ofKey(String.valueOf(error.code()));
            }
        }
    }

    private synchronized S3Client client() {
        if (closed) {
            throw failuresOf("use").passing("the store is closed", null);
        }
        if (http == null) {
            http = S3Clients.http(address, silenceLimit);
        }
        if (client == null) {
            client = S3Clients.s3(address, credentials, http);
        }
        return client;
    }

    private synchronized SdkHttpClient http() {
        client();
        return Objects.requireNonNull(http);
    }

    private S3Failures failuresOf(String action) {
        return new S3Failures(address, action);
    }
}
