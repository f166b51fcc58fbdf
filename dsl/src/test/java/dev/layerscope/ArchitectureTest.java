package dev.layerscope;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnit;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final String ROOT = "dev.layerscope";

  /** A package may use itself and those in the rows below it. */
  private static final List<List<String>> ROWS =
      List.of(
          List.of(""),
          List.of(".bundle"),
          List.of(".view"),
          List.of(".repair"),
          List.of(".diagnose"),
          List.of(".compare"),
          List.of(".device", ".toolchain"),
          List.of(".executorch"),
          List.of(".cache", ".graph"),
          List.of(".io"),
          List.of(".api"),
          List.of(".tensor"),
          List.of(".disk"));

  private static final Set<String> PUBLIC = Set.of(ROOT, ROOT + ".api", ROOT + ".tensor");
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(location -> !location.contains("/test-classes/"))
          .importPackages(ROOT);

  private static String[] packages(Stream<List<String>> rows) {
    return rows.flatMap(List::stream).map(name -> ROOT + name).toArray(String[]::new);
  }

  /** What is nested in an interface is always public, but only as visible as the interface. */
  private static boolean isVisible(JavaClass type) {
    return type.getModifiers().contains(JavaModifier.PUBLIC)
        && type.getEnclosingClass().map(ArchitectureTest::isVisible).orElse(true);
  }

  @Test
  void everyPackageHasARow() {
    classes().should().resideInAnyPackage(packages(ROWS.stream())).check(CLASSES);
  }

  @Test
  void packagesUseOnlyThoseBelowThem() {
    for (int row = 0; row < ROWS.size(); row++) {
      for (String name : ROWS.get(row)) {
        String[] forbidden =
            Stream.of(packages(ROWS.stream().limit(row + 1L)))
                .filter(other -> !other.equals(ROOT + name))
                .toArray(String[]::new);
        classes()
            .that()
            .resideInAPackage(ROOT + name)
            .should()
            .onlyDependOnClassesThat()
            .resideOutsideOfPackages(forbidden)
            .check(CLASSES);
      }
    }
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
}
