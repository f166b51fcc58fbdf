/** Reports the progress of a slow call, and times its stages. */
package dev.layerscope.io.progress;
