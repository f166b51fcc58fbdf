package dev.layerscope.device;

import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/** Has this process's calls take turns on a device, whose times and free space are one call's. */
final class DeviceLock {
  private static final Map<String, DeviceLock> BY_SERIAL = new ConcurrentHashMap<>();

  private final ReentrantLock lock = new ReentrantLock(true);
  private String lastRun = "";

  private DeviceLock() {}

  static DeviceLock of(String serial) {
    return BY_SERIAL.computeIfAbsent(serial, _ -> new DeviceLock());
  }

  /**
   * Does a part of a run. First it runs {@code provide}, unless this run was the last on the
   * device: others may have deleted its program to make room for theirs.
   */
  <T> T holding(String run, Io.Action provide, Io.Source<T> work) throws IOException {
    Cancellation.lock(lock);
    try {
      if (!lastRun.equals(run)) {
        lastRun = "";
        provide.run();
        lastRun = run;
      }
      return work.get();
    } finally {
      lock.unlock();
    }
  }
}
