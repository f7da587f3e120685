package ginja.it.store;

import static org.assertj.core.api.Assertions.assertThat;

import com.azure.storage.blob.BlobServiceClient;
import com.azure.storage.blob.BlobServiceClientBuilder;
import com.azure.storage.blob.sas.BlobContainerSasPermission;
import com.azure.storage.blob.sas.BlobServiceSasSignatureValues;
import com.azure.storage.common.StorageSharedKeyCredential;
import com.azure.storage.common.sas.AccountSasPermission;
import com.azure.storage.common.sas.AccountSasResourceType;
import com.azure.storage.common.sas.AccountSasService;
import com.azure.storage.common.sas.AccountSasSignatureValues;
import ginja.core.store.ObjectStore;
import ginja.core.store.StoreUrl;
import ginja.core.store.azure.AzureStore;
import ginja.core.store.http.Watchdog;
import ginja.it.harness.Ports;
import java.net.URI;
import java.time.OffsetDateTime;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Mono;

/** Microsoft's emulator of Azure Storage, from {@code GINJA_TEST_AZURITE}. */
public final class AzuriteServer implements StoreServer {
    static final String ACCOUNT = "ginja";
    static final String KEY = "Z2luamEtc2VjcmV0";

    private static AzuriteServer shared;

    private final URI endpoint = URI.create("http://127.0.0.1:" + Ports.free());
    private final AtomicInteger containers = new AtomicInteger();

    /** It only signs tokens. */
    private final BlobServiceClient signer =
            new BlobServiceClientBuilder()
                    .endpoint(endpoint + "/" + ACCOUNT)
                    .credential(new StorageSharedKeyCredential(ACCOUNT, KEY))
                    .httpClient(request -> Mono.error(new UnsupportedOperationException()))
                    .buildClient();

    private AzuriteServer() {
        new ServerProcess(
                        "GINJA_TEST_AZURITE",
                        Map.of("AZURITE_ACCOUNTS", ACCOUNT + ":" + KEY),
                        "--blobHost=127.0.0.1",
                        "--blobPort=" + endpoint.getPort(),
                        "--inMemoryPersistence",
                        "--disableTelemetry",
                        "--silent")
                .await(() -> ServerProcess.ask("GET", endpoint, "") != 0);
    }

    public static synchronized AzuriteServer shared() {
        if (shared == null) {
            shared = new AzuriteServer();
        }
        return shared;
    }

    @Override
    public URI endpoint() {
        return endpoint;
    }

    @Override
    public String newBucket() {
        String name = "container-" + containers.incrementAndGet();
        String token =
                signer.generateAccountSas(
                        new AccountSasSignatureValues(
                                OffsetDateTime.now().plusHours(1),
                                AccountSasPermission.parse("cw"),
                                AccountSasService.parse("b"),
                                AccountSasResourceType.parse("c")));
        URI uri = endpoint.resolve("/%s/%s?restype=container&%s".formatted(ACCOUNT, name, token));
        assertThat(ServerProcess.ask("PUT", uri, "")).isEqualTo(201);
        return name;
    }

    /** A shared access signature for one container. */
    String token(String container, String permissions, OffsetDateTime expiry) {
        return signer.getBlobContainerClient(container)
                .generateSas(
                        new BlobServiceSasSignatureValues(
                                expiry, BlobContainerSasPermission.parse(permissions)));
    }

    @Override
    public String url(String bucket, String prefix, URI through) {
        return "azure://%s/%s?endpoint=%s/%s".formatted(bucket, prefix, through, ACCOUNT);
    }

    @Override
    public Map<String, String> environment() {
        return Map.of("AZURE_STORAGE_ACCOUNT", ACCOUNT, "AZURE_STORAGE_KEY", KEY);
    }

    @Override
    public ObjectStore open(String bucket, String prefix) {
        return new AzureStore(
                StoreUrl.parse(url(bucket, prefix, endpoint)),
                environment(),
                Watchdog.SILENCE_LIMIT);
    }
}
