/** Work in parts that are plain descriptions, and that run on this machine's cores or on Spark. */
package dev.layerscope.task;
