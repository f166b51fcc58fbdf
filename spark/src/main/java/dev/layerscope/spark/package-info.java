/**
 * The application that Spark runs. It only carries tasks and files between two Layerscope
 * processes, and has none of the library's classes.
 */
package dev.layerscope.spark;
