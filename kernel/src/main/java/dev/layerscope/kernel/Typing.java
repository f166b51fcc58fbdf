package dev.layerscope.kernel;

import com.google.common.base.CharMatcher;
import java.util.ArrayDeque;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A cell of Java that is being typed, and the cursor's place in it, in UTF-16 units. */
record Typing(String code, int cursor) {
  /** Literals and comments, which may be unfinished, and parentheses. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "\"\"\".*?(\"\"\"|\\z)|(?<string>\"(?:[^\"\\\\\\n]++|\\\\.?)*+(?<closed>\")?)"
              + "|'(?:[^'\\\\\\n]|\\\\.)*+'|//[^\\n]*+|/\\*.*?(\\*/|\\z)|[()]",
          Pattern.DOTALL);

  private static final Pattern REST_OF_NAME = Pattern.compile("\\p{javaJavaIdentifierPart}*+");

  /** Jupyter's positions count code points. */
  static Typing of(String code, int position) {
    int length = code.codePointCount(0, code.length());
    return new Typing(code, code.offsetByCodePoints(0, Math.min(position, length)));
  }

  String beforeCursor() {
    return code.substring(0, cursor);
  }

  /** The end of the name that the cursor is in, or else the cursor. */
  int endOfName() {
    Matcher name = REST_OF_NAME.matcher(code).region(cursor, code.length());
    return name.lookingAt() ? name.end() : cursor;
  }

  /** Where the text starts of the string that the cursor is in. */
  OptionalInt startOfString() {
    Matcher token = TOKEN.matcher(beforeCursor());
    while (token.find()) {
      if (token.end() == cursor && token.group("string") != null && token.group("closed") == null) {
        return OptionalInt.of(token.start() + 1);
      }
    }
    return OptionalInt.empty();
  }

  /**
   * The opening parenthesis of the call whose name the cursor is in, or that has just been closed,
   * or else of the innermost call that is open.
   */
  OptionalInt call() {
    if (startOfString().isEmpty() && code.startsWith("(", endOfName())) {
      return OptionalInt.of(endOfName());
    }
    var open = new ArrayDeque<Integer>();
    Matcher token = TOKEN.matcher(beforeCursor());
    while (token.find()) {
      if (token.group().equals("(")) {
        open.push(token.start());
      } else if (token.group().equals(")") && token.end() < cursor) {
        open.poll();
      }
    }
    return open.stream().mapToInt(Integer::intValue).filter(this::followsName).findFirst();
  }

  private boolean followsName(int parenthesis) {
    String before = CharMatcher.whitespace().trimTrailingFrom(code.substring(0, parenthesis));
    return !before.isEmpty() && Character.isJavaIdentifierPart(before.charAt(before.length() - 1));
  }
}
