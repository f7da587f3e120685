package ginja.processors.innodb;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RemoteFilesTest {
    @Test
    void theRecordIsFoundWhereverItsWriteIsCut() {
        byte[] redo = redo("/srv/far/shop/t.ibd", 0);
        for (int cut = 0; cut < redo.length; cut++) {
            RemoteFiles files = new RemoteFiles();
            Optional<String> first = files.namedBy(20_480, ByteBuffer.wrap(redo, 0, cut).slice());
            Optional<String> second =
                    files.namedBy(
                            20_480 + cut, ByteBuffer.wrap(redo, cut, redo.length - cut).slice());
            assertThat(first.or(() -> second)).contains("/srv/far/shop/t.ibd");
        }
    }

    @ParameterizedTest
    @CsvSource({"./shop/t.ibd,0", "/srv/far/shop/t.ibd,1"})
    void aLocalTablespaceAndAPathInARowAreNot(String path, int checksumError) {
        assertThat(new RemoteFiles().namedBy(0, ByteBuffer.wrap(redo(path, checksumError))))
                .isEmpty();
    }

    private static byte[] redo(String path, int checksumError) {
        byte[] record = ("\260\7\5\0" + path).getBytes(StandardCharsets.ISO_8859_1);
        CRC32C crc = new CRC32C();
        crc.update(record);
        return ByteBuffer.allocate(100)
                .position(30)
                .put(record)
                .put((byte) 1)
                .putInt((int) crc.getValue() + checksumError)
                .array();
    }
}
