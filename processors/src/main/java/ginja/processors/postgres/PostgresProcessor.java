package ginja.processors.postgres;

import ginja.core.DamageException;
import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.FileType;
import ginja.core.disk.RelativePath;
import ginja.core.platform.Platform;
import ginja.core.processor.Checksum;
import ginja.core.processor.EngineLog;
import ginja.core.processor.Events;
import ginja.core.processor.FileClass;
import ginja.core.processor.HotStandby;
import ginja.core.processor.Observer;
import ginja.core.processor.Processor;
import ginja.core.processor.Relocation;
import ginja.core.processor.RestoredFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** PostgreSQL 13 to 18, with the semantics of a base backup plus its WAL. */
public final class PostgresProcessor implements Processor {
    private static final Set<String> VERSIONS = Set.of("13", "14", "15", "16", "17", "18");

    private final Path directory;
    private final Set<String> includedNames;
    private final PostgresStandby standby;

    public PostgresProcessor(Path directory, Set<String> includedNames) {
        this.directory = directory;
        this.includedNames = includedNames;
        this.standby = new PostgresStandby(directory);
    }

    @Override
    public String name() {
        return "postgres";
    }

    @Override
    public FileClass classify(RelativePath path) {
        return Layout.classify(path);
    }

    @Override
    public Optional<RelativePath> startFile() {
        return Optional.of(Layout.CONTROL);
    }

    @Override
    public Observer observe(Disk disk, Events events, Platform platform) {
        // A directory that is being copied in may have any part of a cluster.
        if (!standby.isStandby(disk)) {
            ControlFile.readIfSound(disk::read)
                    .ifPresent(control -> TwoPhaseFiles.removePremature(disk, control));
        }
        return new PostgresObserver(disk, events, platform, standby);
    }

    @Override
    public Optional<HotStandby> hotStandby() {
        return Optional.of(standby);
    }

    @Override
    public Inspection inspect(Disk disk) {
        if (DataDirectory.isEmpty(disk)) {
            return new Inspection("", List.of());
        }
        checkVersion(disk);
        PidFile.liveProcess(disk)
                .ifPresent(
                        pid -> {
                            throw new GinjaException(
                                    "PostgreSQL is running in the directory (pid %d)"
                                            .formatted(pid),
                                    "stop it first: a running server would bypass the mount");
                        });
        refuse(PromotionNote.hazard(disk::read).stream().toList(), "");
        refuse(Hazard.among(disk).values(), "");
        Settings settings = new Settings(disk::read);
        refuse(settings.hazards(), "");
        Cluster cluster = Cluster.load(disk).orElseThrow(() -> notPostgres(Layout.CONTROL));
        // pg_resetwal leaves wal_level at minimal too, and the settings may have been mended since.
        Settings last = Settings.withCommandLine(disk::read);
        refuse(
                cluster.lastUnsafeSettings().stream()
                        .filter(hazard -> !cluster.control().isShutDown() || last.mayCause(hazard))
                        .toList(),
                "; it must have run that way, and been stopped, before a mount");
        List<String> notes =
                new ArrayList<>(
                        Settings.uncovered(
                                path -> isFile(disk, path) || includedNames.contains(path.name())));
        if (settings.isOff("synchronous_commit")) {
            notes.add(
                    "synchronous_commit is off: PostgreSQL acknowledges commits before it writes"
                            + " them, and those can be lost beyond --safety");
        }
        return new Inspection(cluster.control().systemIdentifier(), notes);
    }

    @Override
    public Optional<String> identify(Disk disk) {
        return ControlFile.readIfSound(disk::read).map(ControlFile::systemIdentifier);
    }

    @Override
    public Optional<Checksum> checksum(Disk disk, RelativePath path) {
        return PageChecksum.of(disk, path);
    }

    @Override
    public Optional<EngineLog> engineLog() {
        return Optional.of(new PostgresLog());
    }

    /** Leaves a directory whose server refuses to open until it has replayed all of its WAL. */
    @Override
    public List<String> finishRestore(RestoredFiles files, long enginePosition) {
        Optional<ControlFile> found = ControlFile.read(files::read);
        if (found.isEmpty()) {
            return List.of("the directory held no database when its newest image was made");
        }
        ControlFile control = found.get();
        Wal wal = control.wal();
        Timelines timelines = PostgresLog.completeSegments(files, control);
        long end = new WalReader(files::read, wal, timelines).walk(control.redo(), record -> {});
        long needed = Math.max(enginePosition, control.checkpoint() + 1);
        if (end < needed) {
            throw new DamageException(
                    "its WAL",
                    "ends at %s, before %s"
                            .formatted(
                                    Wal.format(Math.max(end, control.redo())), Wal.format(needed)));
        }
        BackupLabel.require(files, control, end, timelines.at(end - 1));
        return List.of(
                "this server keeps timeline %d and goes on from %s, so replicas and WAL archives of the old one may be ahead of it: before you start it, stop the replicas (they must be cloned anew) and point archive_command at an empty archive"
                        .formatted(timelines.at(end - 1), Wal.format(end)));
    }

    @Override
    public List<String> relocate(Relocation files) {
        Tablespaces.bringInside(files);
        return files.exists(Layout.CONTROL) ? IncludedConfig.restore(files, directory) : List.of();
    }

    private static void checkVersion(Disk disk) {
        FileReader files = disk::read;
        String version =
                files.text(Layout.VERSION, 16)
                        .orElseThrow(() -> notPostgres(Layout.VERSION))
                        .strip();
        if (!VERSIONS.contains(version)) {
            throw new GinjaException(
                    "the directory is that of PostgreSQL %s, and Ginja knows 13 to 18"
                            .formatted(RelativePath.display(version)),
                    "upgrade whichever is older");
        }
    }

    private static GinjaException notPostgres(RelativePath missing) {
        return new GinjaException(
                "the directory is neither empty nor PostgreSQL's: it has no " + missing,
                "mount the data directory itself, which SHOW data_directory names");
    }

    private static boolean isFile(Disk disk, RelativePath path) {
        return disk.find(path).filter(status -> status.type() == FileType.FILE).isPresent();
    }

    private static void refuse(Collection<Hazard> hazards, String moreRemedy) {
        if (!hazards.isEmpty()) {
            Hazard hazard = hazards.iterator().next();
            throw new GinjaException(
                    "cannot protect this database: " + hazard.problem(),
                    hazard.remedy() + moreRemedy);
        }
    }
}
