package ginja.cli.command;

import ginja.cli.config.StoreOptions;
import ginja.cli.mount.Directories;
import ginja.cli.mount.WorkingDirectory;
import ginja.cli.output.Exit;
import ginja.cli.output.ProgressDisplay;
import ginja.cli.output.Text;
import ginja.core.format.RootEntry;
import ginja.core.mount.Recovery;
import ginja.core.processor.Processor;
import ginja.core.repository.Repository;
import ginja.core.repository.RootChain;
import ginja.core.restore.Restore;
import ginja.core.restore.Restored;
import ginja.fuse.MountTable;
import ginja.fuse.SystemAccounts;
import ginja.processors.Engines;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "restore",
        description =
                "Restore the newest state into an empty directory. It only reads the store, and the copy is not protected.")
public final class RestoreCommand implements Callable<Integer> {
    @Mixin StoreOptions store;

    @Parameters(paramLabel = "DIR")
    Path directory;

    @Override
    public Integer call() {
        long started = System.nanoTime();
        Path resolved = MountTable.resolve(directory);
        Directories.requireApart(store.url(), resolved);
        Directories.requireUnmounted(resolved, false);
        ProgressDisplay progress = new ProgressDisplay();
        Restored restored;
        try (WorkingDirectory target = WorkingDirectory.open(resolved, true)) {
            Recovery.requireEmpty(target.disk(), resolved.toString());
            Repository repository = store.open();
            RootEntry head = new RootChain(repository).newest();
            Processor processor = Engines.at(resolved).named(head.processor());
            restored =
                    Restore.run(
                            repository,
                            head,
                            processor,
                            target.disk(),
                            new SystemAccounts(),
                            progress);
            target.keep();
        } finally {
            progress.silence();
        }
        Text.printRestored(
                restored, resolved, Duration.ofNanos(System.nanoTime() - started), System.out);
        return Exit.DONE;
    }
}
