package ginja.core.restore;

import ginja.core.DamageException;
import ginja.core.format.ImageId;
import ginja.core.format.Keys;
import ginja.core.format.LogPosition;
import ginja.core.format.RootEntry;
import ginja.core.repository.Catalog;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The images that a restore tries: those of its plan, and then the older ones on the same branch.
 */
final class Substitutes {
    private final Catalog catalog;
    private final Plan plan;
    private final Set<ImageId> ruledOut = new HashSet<>();
    private final Set<ImageId> damagedImages = new HashSet<>();
    private @Nullable DamageException damage;
    private RootEntry.@Nullable Image firstDamaged;

    Substitutes(Catalog catalog, Plan plan) {
        this.catalog = catalog;
        this.plan = plan;
    }

    /** Throws the reason if none is left. */
    RootEntry.Image next() {
        return plan.images().stream()
                .filter(this::mayServe)
                .findFirst()
                .or(() -> older().stream().filter(this::mayServe).findFirst())
                .orElseThrow(
                        () ->
                                damage == null
                                        ? UnreachableException.listing(
                                                catalog,
                                                "the target is older than every image that could lead to it")
                                        : refusal(damage));
    }

    void damaged(RootEntry.Image image, DamageException found) {
        ruledOut.add(image.id());
        Keys.image(found.object()).ifPresent(damagedImages::add);
        if (damage == null) {
            damage = found;
            firstDamaged = image;
        }
    }

    void tooNew(RootEntry.Image image) {
        ruledOut.add(image.id());
    }

    /** Refuses a substitute that has not come as far as a damaged image. Returns the warning. */
    Optional<String> confirm(LogPosition reached) {
        if (damage == null || firstDamaged == null) {
            return Optional.empty();
        }
        if (reached.isBefore(firstDamaged.until())) {
            throw refusal(damage);
        }
        return Optional.of(
                "%s; an older image and more of the log have taken the place of image %s, and nothing is lost"
                        .formatted(damage.problem(), firstDamaged.id()));
    }

    private boolean mayServe(RootEntry.Image image) {
        return !ruledOut.contains(image.id())
                && Collections.disjoint(image.chain().images(), damagedImages);
    }

    private List<RootEntry.Image> older() {
        return catalog.olderImages(
                plan.images().get(plan.images().size() - 1), plan.epoch(), plan.end());
    }

    private DamageException refusal(DamageException found) {
        ImageId lost = Objects.requireNonNull(firstDamaged).id();
        return catalog.spansTo(plan.epoch(), plan.end()).stream()
                .filter(
                        span ->
                                span.image().id().isBefore(lost)
                                        && Collections.disjoint(
                                                span.image().chain().images(), damagedImages))
                .reduce((older, newer) -> newer)
                .map(
                        span ->
                                found.offering(
                                        "no other image leads to the target, but an older one reaches --to "
                                                + span.to()))
                .orElse(found);
    }
}
