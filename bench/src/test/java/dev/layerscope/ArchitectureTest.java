package dev.layerscope;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnit;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The rules of docs/architecture.md, for the classes of all three modules. */
class ArchitectureTest {
  private static final String ROOT = "dev.layerscope";
  private static final Set<String> PUBLIC = Set.of(ROOT, ROOT + ".api", ROOT + ".tensor");

  /** The packages of the kernel and of the benchmarks, which use the DSL as users do. */
  private static final String[] CLIENTS = {ROOT + ".cli", ROOT + ".kernel", ROOT + ".bench"};

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(location -> !location.contains("/test-classes/"))
          .importPackages(ROOT);

  /** What is nested in an interface is always public, but only as visible as the interface. */
  private static boolean isVisible(JavaClass type) {
    return type.getModifiers().contains(JavaModifier.PUBLIC)
        && type.getEnclosingClass().map(ArchitectureTest::isVisible).orElse(true);
  }

  private static List<Path> sources() throws IOException {
    var files = new ArrayList<Path>();
    for (String module : List.of("dsl", "kernel", "bench")) {
      try (Stream<Path> tree = Files.walk(Path.of("..", module, "src/main/java"))) {
        tree.filter(Files::isRegularFile).forEach(files::add);
      }
    }
    return files;
  }

  @Test
  void packagesFormNoCycle() {
    assertThat(CLASSES).extracting(JavaClass::getPackageName).contains(CLIENTS).contains(ROOT);
    slices().matching("dev.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void noInternalClassDependsOnAFacade() {
    noClasses()
        .that()
        .resideOutsideOfPackage(ROOT)
        .and()
        .resideOutsideOfPackages(CLIENTS)
        .should()
        .dependOnClassesThat()
        .resideInAPackage(ROOT)
        .check(CLASSES);
  }

  @Test
  void theRootPackageHasOnlyFacadesAndAtMost26Files() throws IOException {
    assertThat(sources())
        .filteredOn(file -> file.getParent().endsWith("dev/layerscope"))
        .hasSizeBetween(1, 26);
    assertThat(CLASSES)
        .filteredOn(
            type ->
                type.getPackageName().equals(ROOT)
                    && type.isTopLevelClass()
                    && !type.getSimpleName().equals("package-info"))
        .allMatch(ArchitectureTest::isVisible);
  }

  @Test
  void everyPackageStatesItsJob() throws IOException {
    assertThat(sources())
        .allSatisfy(
            file ->
                assertThat(file.resolveSibling("package-info.java")).content().startsWith("/**"));
  }

  @Test
  void thePublicApiShowsNoInternalType() {
    List<JavaCodeUnit> api =
        CLASSES.stream()
            .filter(type -> PUBLIC.contains(type.getPackageName()) && isVisible(type))
            .flatMap(type -> type.getCodeUnits().stream())
            .filter(unit -> unit.getModifiers().contains(JavaModifier.PUBLIC))
            .toList();

    assertThat(api)
        .isNotEmpty()
        .allSatisfy(
            unit ->
                assertThat(unit.getAllInvolvedRawTypes())
                    .extracting(JavaClass::getPackageName)
                    .as(unit.getFullName())
                    .allMatch(name -> PUBLIC.contains(name) || !name.startsWith(ROOT)));
  }

  /** The benchmarks name the causes that they plant. */
  @Test
  void aCausesIdStandsInItsOwnClassAlone() throws IOException {
    Map<Path, String> texts =
        Maps.toMap(
            sources().stream().filter(file -> !file.startsWith("../bench")).toList(), Io::readText);

    assertThat(Causes.ALL)
        .allSatisfy(
            cause ->
                assertThat(
                        Maps.filterValues(texts, text -> text.contains('"' + cause.id() + '"'))
                            .keySet())
                    .map(file -> file.getFileName().toString())
                    .containsExactly(cause.getClass().getNestHost().getSimpleName() + ".java"));
  }
}
