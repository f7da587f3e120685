package ginja.it.bench;

import ginja.it.harness.Command;
import ginja.it.harness.Mount;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What a short command costs, launcher and all. */
record ShortCommands(Rig rig) {
    void measure() {
        Mount mount = rig.boot(rig.lab().directory("mounted"));
        Map<String, Command> commands = new LinkedHashMap<>();
        Command launcher = mount.ginja().launcher();
        commands.put(
                "java -version",
                Command.of(Path.of(System.getProperty("java.home"), "bin", "java"), "-version"));
        commands.put("ginja --help", launcher.with("--help"));
        commands.put("ginja status", launcher.with("status", mount.directory()));
        commands.put("ginja list", launcher.with("list", "--store", mount.ginja().store()));
        // The first run after a build makes the launcher's class archive.
        cpuSeconds(launcher.with("--help"));
        rig.report().table("Command", "CPU seconds");
        rig.rounds()
                .play(List.copyOf(commands.keySet()), name -> cpuSeconds(commands.get(name)))
                .forEach(
                        (name, seconds) ->
                                rig.report()
                                        .row(
                                                "`" + name + "`",
                                                Spread.of(seconds, Double::doubleValue).show(2)));
    }

    private double cpuSeconds(Command command) {
        String times =
                rig.lab()
                        .run(command.under("time", "-f", "%U %S"))
                        .assertSuccess()
                        .stderr()
                        .lines()
                        .reduce((earlier, last) -> last)
                        .orElseThrow();
        return Stream.of(times.split(" ")).mapToDouble(Double::parseDouble).sum();
    }
}
