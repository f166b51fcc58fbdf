package dev.layerscope.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In the code of these tests, a caret stands for the cursor. */
class TypingTest {
  private static Typing at(String code) {
    return Typing.of(code.replace("^", ""), code.codePointCount(0, code.indexOf('^')));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a.outer(^                  | a.outer
          a.out^er(1)                | a.outer
          outer(inner(1), ^          | outer
          outer(inner(1)^            | outer(inner
          outer(1, (2 + ^            | outer
          outer("a)(😀^              | outer
          outer(')', /* ( */ ^)      | outer
          done(1); name^             |
          """)
  void theCallIsFoundFromAnywhereInIt(String code, String beforeItsParenthesis) {
    Typing typing = at(code);

    assertThat(
            typing.call().stream()
                .mapToObj(end -> typing.code().substring(0, end))
                .findAny()
                .orElse(null))
        .isEqualTo(beforeItsParenthesis);
  }

  @ParameterizedTest
  @ValueSource(strings = {"f(\"x\", \"^", "f(\"x\", \"a\\\"b^\")", "'\"' + f(\"a^"})
  void anOpenStringIsFound(String code) {
    assertThat(at(code).startOfString()).hasValue(code.startsWith("f") ? 8 : 9);
  }

  @ParameterizedTest
  @ValueSource(strings = {"f(\"x\"^", "// it\"s\nf(^", "f(\"x\\\\\", ^"})
  void aClosedStringIsNot(String code) {
    assertThat(at(code).startOfString()).isEmpty();
  }
}
