package ginja.core.mount;

import ginja.core.Progress;
import ginja.core.image.Imagers;
import ginja.core.image.PageAudit;
import ginja.core.log.Log;
import ginja.core.tree.LiveTree;

/** What all the stores of a mount share. */
record Parts(
        Setup setup, StateFile states, LiveTree tree, Log log, Imagers imagers, PageAudit audit) {
    /** One display cannot follow several images. */
    Progress progressOf(int store) {
        return store == 0 ? setup.progress() : Progress.NONE;
    }
}
