package ginja.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import ginja.core.UsageException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine.ParameterException;

class MistakesTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    umount /d | unknown command umount | did you mean unmount?
                    recover /d | unknown command recover | did you mean mount --recover?
                    backup | unknown command backup | did you mean mount --boot?
                    stauts /d | unknown command stauts | did you mean status?
                    start /d | unknown command start | see ginja --help
                    --store x list | unknown option --store | name the command first
                    mount /d --saftey=1 | unknown option --saftey | did you mean --safety?
                    restore --dry | unknown option --dry | did you mean --dry-run?
                    restore --type=time | unknown option --type | see ginja restore --help
                    restore /a /b | unexpected argument /b | see ginja restore --help
                    status | missing required parameter: 'MOUNTPOINT' | see ginja status --help
                    list --passphrase=hunter2 | a passphrase cannot be an argument, where every user could read it | use --passphrase-file, or set GINJA_PASSPHRASE
                    """)
    void aMistakeIsNamedAndOnlyALikelyMeaningIsOffered(
            String typed, String problem, String remedy) {
        UsageException explained =
                Mistakes.explain(
                        assertThrows(
                                ParameterException.class,
                                () -> Main.commandLine().parseArgs(typed.split(" "))));

        assertThat(explained.problem()).isEqualTo(problem);
        assertThat(explained.remedy()).startsWith(remedy);
    }
}
