package dev.layerscope.kernel;

import dev.layerscope.disk.Format;
import dev.layerscope.io.Io;
import dev.layerscope.io.OutputFile;
import dev.layerscope.picture.Pictures;
import dev.layerscope.view.chart.Plotly;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Page;

/**
 * Takes the place of Tablesaw's {@code Plot}, which needs a desktop and leaves a folder of pages.
 */
public final class Plot {
  private static final Pattern TABLESAWS =
      Pattern.compile(
          "(?<=import |import static )tech\\.tablesaw\\.plotly\\.Plot\\b"
              + "|tech\\.tablesaw\\.plotly\\.Plot(?=\\.show\\()");
  private static volatile Consumer<Figure> viewer = Plot::savePicture;

  private Plot() {}

  /** Shows a figure under the cell. Outside a notebook, saves its picture and prints where. */
  public static void show(Figure figure) {
    viewer.accept(figure);
  }

  /** As {@link #show(Figure)}, and also writes Tablesaw's page to a file. */
  public static void show(Figure figure, File page) {
    OutputFile.of(page.getPath(), Format.HTML)
        .writeText(Page.pageBuilder(figure, "target").build().asJavascript());
    show(figure);
  }

  static void showWith(Consumer<Figure> replacement) {
    viewer = replacement;
  }

  /** Makes a cell that was copied from Tablesaw's manual, with its import, use this class. */
  static String inPlaceOfTablesaws(String code) {
    return TABLESAWS.matcher(code).replaceAll(Plot.class.getName());
  }

  private static void savePicture(Figure figure) {
    byte[] png = Pictures.ofFigure(Plotly.of(figure));
    Path file =
        Io.get("save a plot", () -> Files.write(Files.createTempFile("plot-", ".png"), png));
    System.out.println("The plot is in " + file);
  }
}
