/** What the stores that speak HTTP have in common, whatever their SDK. */
@NullMarked
package ginja.core.store.http;

import org.jspecify.annotations.NullMarked;
