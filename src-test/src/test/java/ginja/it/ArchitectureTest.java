package ginja.it;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.Random;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses PRODUCT =
            new ClassFileImporter()
                    .importPackages(
                            "ginja.core",
                            "ginja.processors",
                            "ginja.fuse",
                            "ginja.cost",
                            "ginja.cli");

    @Test
    void modulesUseOnlyThoseBelowThem() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("core")
                .definedBy("ginja.core..")
                .layer("processors")
                .definedBy("ginja.processors..")
                .layer("fuse")
                .definedBy("ginja.fuse..")
                .layer("cost")
                .definedBy("ginja.cost..")
                .layer("cli")
                .definedBy("ginja.cli..")
                .whereLayer("core")
                .mayNotAccessAnyLayer()
                .whereLayer("cost")
                .mayNotAccessAnyLayer()
                .whereLayer("processors")
                .mayOnlyAccessLayers("core")
                .whereLayer("fuse")
                .mayOnlyAccessLayers("core")
                .check(PRODUCT);
    }

    @Test
    void theCoreHasNoLineAboutAnEngine() throws IOException {
        Path core = Path.of(System.getProperty("ginja.home"), "ginja-core/src/main");
        try (Stream<Path> files = Files.walk(core)) {
            assertThat(files.filter(Files::isRegularFile))
                    .isNotEmpty()
                    .allSatisfy(
                            file ->
                                    assertThat(Files.readString(file))
                                            .as("%s", file)
                                            .doesNotContainPattern(
                                                    "(?i)postgres|initdb|pg_|innodb|mysql|mariadb|binlog|sqlite"));
        }
    }

    @Test
    void eachLibraryStaysInItsPackage() {
        noClasses()
                .that()
                .resideOutsideOfPackage("ginja.core.store.s3..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("software.amazon..")
                .check(PRODUCT);
        noClasses()
                .that()
                .resideOutsideOfPackage("ginja.core.store.azure..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("com.azure..", "reactor..", "ginja.core.store.azure..")
                .check(PRODUCT);
        noClasses()
                .that()
                .resideOutsideOfPackage("ginja.core.store.gcs..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "com.google.cloud..",
                        "com.google.api..",
                        "com.google.auth..",
                        "com.google.common..",
                        "ginja.core.store.gcs..")
                .check(PRODUCT);
        noClasses()
                .that()
                .resideOutsideOfPackage("ginja.fuse..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("jnr..", "ru.serce..")
                .check(PRODUCT);
    }

    @Test
    void theCoreGetsTimeThreadsAndFilesFromOutside() {
        noClasses()
                .that()
                .resideInAPackage("ginja.core..")
                .and()
                .resideOutsideOfPackages("ginja.core.platform..", "ginja.core.store..")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(
                        Thread.class,
                        Files.class,
                        Random.class,
                        SecureRandom.class,
                        ReentrantLock.class)
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .orShould()
                .callMethod(Instant.class, "now")
                .check(PRODUCT);
    }
}
