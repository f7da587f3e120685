package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.Lab;
import ginja.it.harness.Machine;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlTemplates;
import ginja.it.harness.MySqlVersion;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a mount says about speed. */
@Tag("minio")
@Tag("mysql")
@Tag("wide")
class AdviceTest {
    private static final String SETTING = "innodb_log_writer_threads";

    @Test
    void mySqlIsAdvisedUntilTheSettingIsPersisted() throws Exception {
        try (Lab lab = new Lab()) {
            Machine<MySql> machine = MySqlTemplates.small(lab, MySqlVersion.mysql()).boot();
            assertThat(machine.mount().process().stderr()).contains(SETTING + "=OFF");
            machine.database().execute("SET PERSIST " + SETTING + " = OFF");
            machine.mount().kill();
            machine.database().kill();

            assertThat(machine.mountWith("--reboot").process().stderr()).doesNotContain(SETTING);
        }
    }
}
