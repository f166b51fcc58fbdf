/** The worker, the cache and the installation that one process works with. */
package dev.layerscope.session;
