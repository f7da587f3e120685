package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.OnEachInnoDb;
import ginja.it.harness.PostgresVersion;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@BlackBox
class DemoTest {
    @Test
    void onPostgres(Lab lab) {
        assertRecoversAndLeavesNothing(
                lab, "--postgres-bin=" + PostgresVersion.any().bin(), "postgres");
    }

    @OnEachInnoDb
    @Tag("innodb")
    @Tag("every-version")
    @Tag("wide")
    void onInnoDb(MySqlVersion version, Lab lab) {
        assertRecoversAndLeavesNothing(
                lab,
                "--mysql-bin=" + version.server().getParent(),
                version.isMariaDb() ? "MariaDB" : "mysql");
    }

    private static void assertRecoversAndLeavesNothing(Lab lab, String programs, String engine) {
        String output =
                Ginja.on(lab, Ginja.home(), "file:///unused")
                        .run("demo", "--run-for=1s", "--engine", engine, programs)
                        .assertSuccess()
                        .stdout();

        assertThat(output)
                .containsPattern("commits acknowledged +([1-9]\\d*)\ncommits recovered +\\1\n")
                .containsPattern("recovery took +\\d+\\.\\d s");
        Path data = Path.of(output.lines().findFirst().orElseThrow().replaceFirst(".* in ", ""));
        assertThat(data).isAbsolute();
        assertThat(data.getParent()).doesNotExist();
    }
}
