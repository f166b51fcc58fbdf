package dev.layerscope.task;

/** A task about some samples. */
public interface ChunkTask extends Task {
  Chunk chunk();

  @Override
  default int units() {
    return chunk().samples().size();
  }
}
