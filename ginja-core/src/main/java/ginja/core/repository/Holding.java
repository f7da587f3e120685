package ginja.core.repository;

import ginja.core.GinjaException;
import ginja.core.format.RootEntry;
import ginja.core.platform.Platform;
import ginja.core.store.Answers;
import ginja.core.store.RetryingStore;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** A store that holds a database, and its newest root entry when it was looked at. */
public record Holding(Repository repository, RootEntry head) {
    /** Looks at every store. One that is empty, or has only a key, gives nothing. */
    public static Answers<Optional<Holding>> survey(
            Platform platform,
            List<RetryingStore> stores,
            Function<RetryingStore, Repository> open) {
        Answers<Optional<Holding>> survey =
                Answers.of(platform, stores, store -> find(store, () -> of(open.apply(store))));
        List<Holding> found = among(survey);
        for (int i = 0; i < found.size(); i++) {
            found.subList(0, i).forEach(found.get(i)::requireSibling);
        }
        return survey;
    }

    public static Optional<Holding> find(RetryingStore store, Supplier<Holding> open) {
        return Repository.firstContent(store).map(content -> open.get());
    }

    public static Holding of(Repository repository) {
        return new Holding(repository, new RootChain(repository).newest());
    }

    public static List<Holding> among(Answers<Optional<Holding>> survey) {
        return survey.values().values().stream().flatMap(Optional::stream).toList();
    }

    /** The one that was taken over last. It throws if no store gave any. */
    public static Holding latest(Answers<Optional<Holding>> survey) {
        return among(survey).stream()
                .max(Comparator.comparingLong(Holding::generation))
                .orElseThrow(
                        () ->
                                Repository.whyEmpty(
                                        survey.requireAll().values().keySet().iterator().next()));
    }

    public static long lastRecovery(Collection<Holding> holdings) {
        return holdings.stream()
                .mapToLong(holding -> holding.head().epoch().recovery())
                .max()
                .orElse(0);
    }

    public RetryingStore store() {
        return repository.store();
    }

    public long generation() {
        return head.epoch().generation();
    }

    public RootEntry.Peers peers() {
        return head.epoch().peers();
    }

    private void requireSibling(Holding other) {
        String both = other.store().location() + " and " + store().location();
        if (!peers().family().equals(other.peers().family())) {
            throw new GinjaException(
                    both + " were booted apart, and hold different histories",
                    "check the URLs; a store is added as an empty prefix");
        }
        if (repository.id().equals(other.repository.id())) {
            throw new GinjaException(
                    both + " are one store, or one is a copy of the other",
                    "name each store once; a store is added as an empty prefix");
        }
    }
}
