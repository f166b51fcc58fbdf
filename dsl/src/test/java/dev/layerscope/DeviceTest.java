package dev.layerscope;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Device;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.check.Check;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.executorch.Engine;
import dev.layerscope.session.Session;
import dev.layerscope.verify.DeviceAcceptance;
import dev.layerscope.verify.Doctor;
import dev.layerscope.worker.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tech.tablesaw.api.Table;

class DeviceTest extends OnPhone {
  @Test
  void theLpaiRehearsalGivesTheSameTableAsTheBridge() {
    Program program =
        model("simple").quantize(Recipe.A8W8).lower(Layerscope.lpai(Soc.SM8850).rehearsal());

    Report bridge = program.run(Layerscope.emulator()).compare();
    Report adb = program.run(device).compare();

    assertThat(adb.results().layers()).isEqualTo(bridge.results().layers()).hasSize(22);
    assertThat(adb.results().outputs()).isEqualTo(bridge.results().outputs());
    assertThat(adb.results().ranOn()).isEqualTo(RanOn.LPAI_REHEARSAL_DEVICE);
    assertThat(adb.results().checks().undumpedSqnr()).hasValue(Double.POSITIVE_INFINITY);
  }

  @Test
  void samplesGoInOneBatchAndRunnerFlagsPassThrough() throws IOException {
    Report report = small.run(device.flags("--iteration", "2", "--warm_up=1")).compare();

    assertThat(report.results().layers())
        .isEqualTo(small.run(Layerscope.emulator()).compare().results().layers());
    assertThat(phone.batches()).containsExactly(8, 1);
    assertThat(phone.words()).endsWith("--iteration", "2", "--warm_up=1");
    assertThatThrownBy(() -> small.run(device.flags("--no such; flag")).outputs())
        .hasMessageContainingAll("status 1", "no such; flag");
    assertThatThrownBy(() -> device.flags("--model_path=x"))
        .hasMessageContaining("sets that flag itself");
  }

  @Test
  void callsFromTwoThreadsTakeTurnsOnADevice() throws IOException {
    phone.behave(
        """
        mkdir "$control/busy" || exit 1; sleep 0.3; real "$@"; rmdir "$control/busy\"""");

    List<Long> samples =
        Stream.of(1, 2)
            .parallel()
            .map(count -> small.uncached().run(device, small.samples().first(count)).compare())
            .map(report -> report.results().samples())
            .toList();

    assertThat(samples).containsExactly(1L, 2L);
  }

  @Test
  void samplesAreSplitToFitASmallDisk() throws IOException {
    phone.shell("mount -t tmpfs -o size=2m,mode=777 none \"$1\"", storage.toString());
    try {
      Report report = small.run(device).compare();

      assertThat(phone.batches()).hasSizeGreaterThan(2).allMatch(size -> size < 8);
      assertThat(report.results().layers())
          .isEqualTo(small.run(Layerscope.emulator()).compare().results().layers());
    } finally {
      phone.shell("umount --lazy \"$1\"", storage.toString());
    }
  }

  @Test
  void aBufferThatProvesTooSmallGrows() throws IOException {
    phone.behave(
        """
        if [ $(wc -l < "$control/batches") = 1 ]; then real "$@" --debug_buffer_size 512; else real "$@"; fi""");

    assertThat(small.run(device).dump(storage.resolve("tensors").toString()).rowCount())
        .isPositive();
    assertThat(phone.batches()).containsExactly(1, 1);
  }

  @Test
  void aDumpThatChangesTheOutputsIsAFinding() throws IOException {
    phone.behave(
        """
        real "$@"
        case "$*" in *--dump_intermediate_outputs*) ;; *) printf '\\0\\0\\200\\177' | dd of="$6/output_0_0.raw" conv=notrunc ;; esac""");

    Report report = small.run(device, small.samples().first(1)).compare();

    assertThat(report.results().checks().undumpedSqnr().orElseThrow())
        .isNotEqualTo(Double.POSITIVE_INFINITY);
    assertThat(report.findings()).anyMatch(finding -> finding.evidence().contains("Without dumps"));
  }

  @Test
  void directModeRefusesADumpAndRunsTaps() {
    Device direct = device.direct(phone.root.resolve("dsp").toString());
    assertThatThrownBy(() -> small.run(direct).compare())
        .hasMessageContainingAll("Cannot dump in direct mode", "taps(...)");

    Report tapped = small.taps("*").run(direct).compare();

    Report dumped = small.run(Layerscope.emulator()).compare();
    assertThat(tapped.layer("conv").sample(3).values(Side.DEVICE).toArray())
        .containsExactly(
            dumped.layer("conv").sample(3).values(Side.DEVICE).toArray(), within(1e-5));
    assertThat(small.run(direct).outputs().getLast().getFirst().toArray())
        .isEqualTo(small.run(Layerscope.emulator()).outputs().getLast().getFirst().toArray());
  }

  @Test
  void anOrdinaryProgramIsRefusedInDirectModeWhereItWouldGiveZeros(@TempDir Path folder)
      throws IOException {
    Device direct = device.direct(phone.directBuild(3));
    Path ordinary = small.writePte(folder.resolve("ordinary.pte").toString());
    Path unplanned = small.writePte(folder.resolve("unplanned.pte").toString(), direct);
    Function<Path, Run> run =
        file -> Program.read(() -> phone.session, file.toString()).run(direct, small.samples());

    assertThatThrownBy(() -> run.apply(ordinary).outputs())
        .hasMessageContainingAll("plans the memory", "alloc_graph_output=False");
    assertThat(phone.batches()).isEmpty();
    assertThat(run.apply(unplanned).outputs().getLast().getFirst().toArray())
        .isEqualTo(small.run(Layerscope.emulator()).outputs().getLast().getFirst().toArray());

    // Should such a program reach the DSP all the same, its log gives it away.
    Files.copy(ordinary, phone.root.resolve("control/ordinary.pte"), REPLACE_EXISTING);
    phone.behave("real \"$@\" --model_path \"$control/ordinary.pte\"");
    assertThatThrownBy(() -> small.uncached().run(direct).outputs())
        .hasMessageContainingAll("could not load the program", "Failed to set output tensor");
  }

  @Test
  void aBuildForDirectModeServesOneDspAndHasFewFlags() throws IOException {
    Device forLpai = device.direct(phone.directBuild(0));
    assertThatThrownBy(() -> small.run(forLpai).outputs())
        .hasMessageContainingAll("built for direct mode on LPAI", "--direct htp --soc SM8850");

    Device forHtp = device.direct(phone.directBuild(3));
    assertThatThrownBy(() -> small.run(forHtp.flags("--log_level", "3")).outputs())
        .hasMessageContaining("direct mode does not have --log_level");
    assertThatThrownBy(() -> small.run(device.direct()).outputs())
        .hasMessageContainingAll("has not been built", "device-setup --direct htp");
    assertThat(phone.batches()).isEmpty();

    phone.behave("real \"$@\" --log_level 3");
    assertThatThrownBy(() -> small.run(forHtp).outputs())
        .hasMessageContaining("unknown command line flag --log_level");
    phone.behave("real \"$@\" --domain_id 3");
    assertThatThrownBy(() -> small.run(device).outputs())
        .hasMessageContaining("unknown command line flag --domain_id");
  }

  @Test
  void theDoctorTestsOnlyTheDspThatADirectBuildIsFor() throws IOException {
    Function<Device, Checkup> doctor =
        on -> new Checkup(new Doctor(phone.session).checkDevice(on, Optional.empty()));

    Checkup htp = doctor.apply(device.direct(phone.directBuild(3)));
    Checkup lpai = doctor.apply(device.direct(phone.directBuild(0)));

    assertThat(htp.passed()).as(htp.toString()).isTrue();
    assertThat(htp.toString()).containsPattern("ok +simple on HTP").doesNotContain("on LPAI");
    // The made-up SDK has no compiler for LPAI, which is all that fails.
    Table checks = lpai.table();
    assertThat(
            checks
                .where(checks.stringColumn("status").isEqualTo("FAILED"))
                .stringColumn("check")
                .asList())
        .containsExactly("LPAI compiler");
    assertThat(lpai.toString()).containsPattern("ok +signed skel").doesNotContain("simple on HTP");
  }

  @Test
  void theDspsErrorsComeFromLogcatAndTheDoctorWritesThemIntoOneFile() throws IOException {
    phone.set("ro.product.model", "Test Phone");
    phone.behave(
        """
        echo "I/Chat (2): a private message, with an error" >> "$LOGCAT"
        echo "V/adsprpc (1): ADSP: opening the skel" >> "$LOGCAT"
        echo "E/adsprpc (1): Error 0x80000406: signature verify failed" >> "$LOGCAT"
        echo the runner gives up; kill -6 $$""");

    assertThatThrownBy(() -> small.run(device).outputs())
        .hasMessageContainingAll(
            "signal 6", "the runner gives up", "0x80000406: signature", "device-setup --lpai")
        .hasMessageNotContaining("private");
    assertThat(phone.root.resolve("control/logcat-words"))
        .content()
        .matches("-d\n-v\nbrief\n-t\n\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d\\.000\n");

    List<Check> checks = new Doctor(phone.session).checkDevice(device, Optional.empty());

    Path file = phone.root.resolve("home/doctor-report.txt");
    assertThat(checks.getLast().found()).endsWith(file.toString());
    assertThat(file)
        .content()
        .contains("Test Phone", "executorch 1.5.1", "FAILED   simple on HTP", "opening the skel")
        .doesNotContain(Phone.SERIAL, "private");
  }

  @Test
  void anotherCountOfRowsIsOnlyAWarningWhereTheCountIsProvisional() {
    ReportData report = Tools.compare(model("topk").quantize(Recipe.A8W8).lower(Tools.HTP)).data();

    assertThat(DeviceAcceptance.judge("rows", report, OptionalLong.of(99), true).status())
        .isEqualTo(Check.Status.WARNING);
    assertThat(DeviceAcceptance.judge("rows", report, OptionalLong.of(99), false).hasFailed())
        .isTrue();
  }

  @Test
  void aDeviceIsTestedAlthoughTheEmulatorFailsAndItsAndroidIsOld() throws IOException {
    Installation tools = phone.session.installation();
    var broken =
        new Session(
            new Installation(
                tools.home(),
                tools.python(),
                tools.sdk(),
                Path.of("/bin/false"),
                tools.variables()),
            phone.session.worker(),
            phone.session.cache());
    phone.set("ro.build.version.sdk", "29");
    phone.behave("exit 7");

    assertThat(new Checkup(new Doctor(broken).checkDevice(device, Optional.empty())).toString())
        .containsPattern("warning +one operator on HTP")
        .containsPattern("warning +Android +.*API level 29")
        .containsPattern("FAILED +simple on HTP .*status 7");
  }

  @Test
  void savedAndForeignProgramsRunOnTheDevice(@TempDir Path folder) throws IOException {
    Path saved = small.save(folder.resolve("saved").toString());
    Path foreign = Files.copy(saved.resolve("program.pte"), folder.resolve("mine.pte"));

    Report report = Program.read(() -> phone.session, saved.toString()).run(device).compare();
    Report listed =
        Program.read(() -> phone.session, foreign.toString())
            .run(device.flags("--log_level=1"), small.samples())
            .compare();

    assertThat(report.results().layers())
        .isEqualTo(small.run(Layerscope.emulator()).compare().results().layers());
    assertThat(listed.layer("aten_tanh_default@0").sample(7).codes().toArray())
        .isEqualTo(report.layer("aten_tanh_default").sample(7).codes().toArray());
    assertThat(phone.batches()).containsExactly(8, 1, 8);
  }

  @Test
  void devicesAreListed() throws IOException {
    phone.set("ro.product.model", "Test Phone");

    Table devices = Layerscope.devices(Phone.SERVER);

    assertThat(devices.columns())
        .map(column -> column.name() + "=" + column.getString(0))
        .containsExactly(
            "serial=" + Phone.SERIAL,
            "SoC=SM8850",
            "HTP=v81",
            "LPAI=v6",
            "state=device",
            "model=Test Phone");
  }

  @Test
  void theDoctorRunsTheDumpTestsAndStoresAProfile() {
    Program log =
        model(Tools.PYTHON_SOURCES.resolve("models.py") + ":log")
            .quantize(Recipe.A16W8)
            .lower(Tools.HTP);
    assertThat(log.run(device).compare().findings().getFirst().evidence())
        .contains("Suspected", "doctor --device");
    phone
        .session
        .errorTables()
        .store(
            phone.session.preflight(device, Engine.HTP, Soc.SM8850).require(),
            new DeviceErrorTable(0, new TreeMap<>()));
    assertThatThrownBy(() -> log.run(device).compare())
        .hasMessageContaining("Cannot read the device's profile");

    Checkup checkup = new Checkup(new Doctor(phone.session).checkDevice(device, Optional.empty()));

    assertThat(checkup.passed()).as(checkup.toString()).isTrue();
    assertThat(checkup.toString())
        .containsPattern("ok +simple on HTP +14 rows")
        .containsPattern("ok +topk on HTP +3 rows")
        .containsPattern("ok +simple on LPAI rehearsal +17 rows")
        .containsPattern("ok +HTP profile +stored")
        .containsPattern("warning +LPAI compiler")
        .doesNotContain("beyond the limits");
    assertThat(log.run(device).compare().findings().getFirst().evidence())
        .contains("the device's profile lacks this operator");
  }

  @Test
  void theDoctorFailsADeviceThatComputesWrongly() throws IOException {
    phone.behave(
        """
        real "$@"
        for buffer in run-*-debug_output.bin; do [ ! -e "$buffer" ] || { tr '\\1-\\377' '\\200-\\377\\1-\\177' < "$buffer" > x; mv x "$buffer"; }; done""");

    List<Check> checks = new DeviceAcceptance(phone.session, device).onHtp(Soc.SM8850);

    assertThat(checks)
        .hasSize(2)
        .allMatch(Check::hasFailed)
        .allMatch(check -> check.found().contains("under 0.95"));
  }
}
