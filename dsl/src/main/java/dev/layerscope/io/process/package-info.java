/** Child processes and their logs. */
package dev.layerscope.io.process;
