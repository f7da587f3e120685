package ginja.it.store;

import org.junit.jupiter.api.Tag;

@Tag("minio")
class S3StoreTest extends BucketContract {
    S3StoreTest() {
        super(MinioServer.shared());
    }
}
