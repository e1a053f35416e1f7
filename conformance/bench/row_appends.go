//go:build conformance

package main

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
)

func appendTogether(r *rig) error {
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	return r.compareAppends(f, "Append commits, 16 writers, different tables of one branch", rate, writers, 1,
		atLeast(0.85, floor))
}

func appendAlone(r *rig) error {
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	return r.compareAppends(f, "Append commits, one writer, median latency", medianLatency, 1, r.size.tablesEach,
		atMost(1.2, floor))
}

func appendEmbedded(r *rig) error {
	s, startErr := r.embeddedIcefork(r.freshPath(), r.iceforkFlags)
	b, err := r.embeddedBare()
	if err := cmp.Or(startErr, err); err != nil {
		return err
	}
	return r.compareAppends(&field{s, b}, "Embedded default (SQLite, files), 16 writers", rate, writers, r.size.tablesEach,
		atLeast(0.6, floor))
}

func (r *rig) compareAppends(
	f *field, work string, figure statistic, writers, tablesEach int, targets ...target,
) error {
	versions, err := f.catalog.versions(r.size.appends)
	if err != nil {
		return err
	}
	return r.compare(work, []contender{
		{icefork, figure, func() (sample, error) { return f.catalog.appendRound(writers, tablesEach, r.size.appends) }},
		{floor, figure, f.bare.appends(writers, tablesEach, versions)},
	}, targets...)
}

func (s *server) appendRound(writers, tablesEach, appends int) (sample, error) {
	b, tables, err := s.freshTables(writers*tablesEach, appends)
	if err != nil {
		return sample{}, err
	}
	scripts, err := b.scripts(tables, writers)
	if err != nil {
		return sample{}, err
	}
	logged, stored, err := s.databaseBytes()
	if err != nil {
		return sample{}, err
	}
	all := s.load(writers, func(writer int, c *conn, own *sample) {
		for _, next := range scripts[writer] {
			own.time(func() error { return next.send(c) })
		}
	})
	all.logged, all.stored, err = s.databaseBytes()
	all.logged, all.stored = all.logged-logged, all.stored-stored
	all.note(b.verify(tables))
	return all, err
}

func contend(r *rig) error {
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	appends := 2 * r.size.appends
	versions, err := f.catalog.versions(appends)
	if err != nil {
		return err
	}
	return r.compare("8 writers on one table, accepted commits", []contender{
		{icefork, rate, func() (sample, error) { return f.catalog.contendRound(appends) }},
		// A table takes its commits one at a time, so its floor is a lone writer.
		{floor, rate, f.bare.appends(1, 1, versions)},
	}, beside(floor))
}

// contendRound has the writers race until the table has so many snapshots.
func (s *server) contendRound(appends int) (sample, error) {
	b, tables, err := s.freshTables(1, 0)
	if err != nil {
		return sample{}, err
	}
	t, lines := tables[0], make([]chain, writersOfOneTable)
	for i := range lines {
		if lines[i], err = s.chain(i, appends); err != nil {
			return sample{}, err
		}
		lines[i] = lines[i][:appends]
	}
	lists := slices.Concat(lines...)
	putList := func(i int, _ *conn) error { return s.files.put(lists[i].listIn(t.Folder), lists[i].manifestList) }
	if err := s.each(len(lists), putList); err != nil {
		return sample{}, err
	}
	all := s.load(len(lines), func(writer int, c *conn, own *sample) { t.contend(b, c, lines[writer], own) })
	found, err := decode[loaded](s.control().get(b.base + t.path()))
	if err != nil {
		all.note(err)
		return all, nil
	}
	all.note(errors.Join(
		check("the table's last sequence number", found.Metadata.Sequence, int64(appends)),
		check("the count of accepted commits", len(all.latencies), appends),
	))
	return all, nil
}

// contend loads the table and appends to it, again and again, without a pause after a conflict.
func (t *table) contend(b *branch, c *conn, line chain, own *sample) {
	// Every conflict should be another writer's success. The rest allows for a catalog that refuses both.
	for range 10 * len(line) {
		answer, err := c.get(b.base + t.path())
		sequence, sequenceErr := number(answer, "last-sequence-number")
		own.note(cmp.Or(err, sequenceErr))
		if own.errors > 0 || sequence >= int64(len(line)) {
			return
		}
		var parent int64
		if sequence > 0 {
			parent, err = number(answer, "current-snapshot-id")
			own.note(err)
		}
		next := t.appending(b, line[sequence], parent)
		var attempt sample
		attempt.time(func() error { return next.send(c) })
		if refused, ok := errors.AsType[refusal](attempt.firstError); ok && refused.status == http.StatusConflict {
			attempt = sample{conflicts: 1}
		}
		own.add(attempt)
	}
}
