package ginja.processors.innodb;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OptionsTest {
    @TempDir Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[mysqld]\ninnodb_flush_log_at_trx_commit=2",
                "[Server]\r\n  innodb-flush-log-at-trx-commit = 0   # fast\r\n",
                "\uFEFF[mariadb-10.11]\nloose_innodb_flush_log_at_trx_commit = '2'",
                "[mysqld]\ninnodb_flush_log_at_trx_commit=1\ninnodb_flush_log_at_trx_commit=\"2\""
            })
    void aSettingIsFoundHoweverItIsWritten(String text) throws IOException {
        assertThat(of(text).skipsRedoSyncs()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "[client]\ninnodb_flush_log_at_trx_commit=2",
                "[mysqld]\n#innodb_flush_log_at_trx_commit=2",
                "[mysqld]\ninnodb_flush_log_at_trx_commit=3"
            })
    void whatTheServerDoesNotReadIsPassedOver(String text) throws IOException {
        assertThat(of(text).skipsRedoSyncs()).isFalse();
    }

    @Test
    void includesAreFollowedAndTheCommandLineWins() throws IOException {
        Path more = Files.createDirectory(folder.resolve("conf.d"));
        Files.writeString(
                more.resolve("50.cnf"),
                "[mysqld]\nsync_binlog=0\n!include " + folder.resolve("my.cnf"));
        Files.writeString(more.resolve("60.cnf.old"), "[mysqld]\nsync_binlog=1");
        String text = "!includedir " + more;
        assertThat(of(text).skipsBinlogSyncs()).isTrue();
        assertThat(of(text, "--sync-binlog=1").skipsBinlogSyncs()).isFalse();
        assertThat(of(text, "--no-defaults").skipsBinlogSyncs()).isFalse();
        assertThat(of(text, "--defaults-file=" + more.resolve("60.cnf.old")).skipsBinlogSyncs())
                .isFalse();
    }

    private Options of(String text, String... arguments) throws IOException {
        return Options.ofServer(
                List.of(arguments),
                new OptionFiles(folder.resolve("data"), null),
                List.of(Files.writeString(folder.resolve("my.cnf"), text)));
    }
}
