/** One class for each way in which accuracy is lost. */
package dev.layerscope.diagnose.causes;
