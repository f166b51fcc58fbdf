package dev.layerscope.pipeline;

import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.cache.Cache;
import dev.layerscope.executorch.Chips;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import dev.layerscope.worker.Releases;
import dev.layerscope.worker.Sdk;
import dev.layerscope.worker.Worker;
import java.nio.file.Path;
import tools.jackson.databind.JsonNode;

/**
 * Finds out, before any slow work, whether this ExecuTorch works with this SDK and knows a chip.
 */
public record SdkCheck(Worker worker, Sdk sdk, Cache cache) {
  /** What quantizing for a target needs. */
  public void requireKnown(Target target) {
    requireChip(target.soc());
    if (Sdk.needsLpai(target)) {
      sdk.checkVersion(target, worker.versions().path("qnn").asString());
    }
  }

  /** What lowering for a target needs besides. */
  public void requireCompiler(Target target) {
    if (target.backend() == Backend.HTP || target.isRehearsal()) {
      requireHtp();
    }
  }

  /**
   * A pair that is not tested is tried once, since no rule says which pairs work. A success is
   * cached.
   */
  public void requireHtp() {
    JsonNode versions = worker.versions();
    if (!Releases.areTested(executorch(), versions.path("qnn").asString())) {
      var _ = cache.get("sdk", Digest.of(versions), this::startHtp);
    }
  }

  private void startHtp(Path folder) {
    JsonNode reply = worker.clean().call("Cannot start HTP", "start_htp", Json.object());
    if (reply.path("started").asBoolean()) {
      Json.write(folder.resolve("reply.json"), reply);
      return;
    }
    String sdkToUse =
        Releases.sdkFor(executorch())
            .map("Set QNN_SDK_ROOT to QAIRT %s, or unset it for the bundled libraries."::formatted)
            .orElse("Install one of these releases.");
    throw new LayerscopeException(
        "ExecuTorch %s cannot start HTP with QAIRT %s, in %s (QNN says: %s). %s %s LAYERSCOPE_PYTHON chooses the ExecuTorch."
            .formatted(
                executorch(),
                worker.versions().path("qnn").asString(),
                sdk.root(),
                reply.path("said").path(0).asString("nothing"),
                Releases.tested(),
                sdk.bundled()
                    ? "Use one of these releases, and start ./layerscope again after a change of release."
                    : sdkToUse));
  }

  /** What reading or running a finished program needs. */
  public void requireKnown(CompileSpec spec) {
    requireChip(spec.soc());
    if (spec.chips().size() > 1) {
      requireRelease("1.6.0", "programs for several chips (" + spec.chipNames() + ")");
    }
  }

  public void requireChip(Soc soc) {
    requireRelease(Chips.firstRelease(soc), soc.name());
  }

  private void requireRelease(String first, String feature) {
    if (Sdk.compareVersions(executorch(), first) < 0) {
      throw new LayerscopeException(
          "ExecuTorch %s does not know %s, which came with %s. Install that release in an environment of your own, and set LAYERSCOPE_PYTHON to its interpreter."
              .formatted(executorch(), feature, first));
    }
  }

  private String executorch() {
    return worker.versions().path("executorch").asString();
  }
}
