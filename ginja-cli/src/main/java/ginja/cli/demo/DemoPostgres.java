package ginja.cli.demo;

import ginja.core.GinjaException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

record DemoPostgres(Path programs, Sandbox sandbox) implements DemoEngine {
    private static final Path PACKAGED = Path.of("/usr/lib/postgresql");

    static Path findPrograms() {
        Stream<Path> packaged =
                IntStream.iterate(18, version -> version >= 13, version -> version - 1)
                        .mapToObj(version -> PACKAGED.resolve(version + "/bin"));
        return DemoEngine.find(packaged, folder -> Files.isExecutable(folder.resolve("initdb")))
                .orElseThrow(
                        () ->
                                new GinjaException(
                                        "no PostgreSQL server is installed",
                                        "install one, or give --postgres-bin"));
    }

    @Override
    public String title() {
        return "PostgreSQL";
    }

    @Override
    public String user() {
        return "postgres";
    }

    @Override
    public List<String> initialize() {
        return List.of(
                program("initdb"),
                "-D",
                sandbox.data().toString(),
                "-A",
                "trust",
                "-U",
                user(),
                "--locale=C",
                "--no-sync");
    }

    @Override
    public List<String> server() {
        // A killed server would leave its shared memory in /dev/shm.
        return List.of(
                program("postgres"),
                "-D",
                sandbox.data().toString(),
                "-k",
                sandbox.folder().toString(),
                "--listen_addresses=",
                "--dynamic_shared_memory_type=mmap");
    }

    @Override
    public List<String> client() {
        return List.of(
                program("psql"),
                "-XAtq",
                "-v",
                "ON_ERROR_STOP=1",
                "-h",
                sandbox.folder().toString(),
                "-U",
                user());
    }

    private String program(String name) {
        return programs.resolve(name).toString();
    }
}
