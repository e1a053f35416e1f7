//go:build conformance

package main

import "cmp"

// shelf is tables of one snapshot, for readers.
type shelf struct {
	paths    []string
	snapshot int64
}

func (s *server) freshShelf(count int) (shelf, error) {
	b, tables, err := s.freshTables(count, 1)
	if err != nil {
		return shelf{}, err
	}
	if err := cmp.Or(b.appendToEach(tables), b.verify(tables)); err != nil {
		return shelf{}, err
	}
	made := shelf{snapshot: tables[0].current}
	for _, t := range tables {
		made.paths = append(made.paths, b.base+t.path())
	}
	return made, nil
}

// reading is the work of a reader that goes round the tables, from a start of its own.
func (s shelf) reading(loads int) func(int, *conn, *sample) {
	return func(reader int, c *conn, own *sample) {
		for i := range loads {
			path := s.paths[(reader*len(s.paths)/writers+i)%len(s.paths)]
			own.time(func() error {
				answer, err := c.get(path)
				if err != nil {
					return err
				}
				return checkCurrent(answer, s.snapshot)
			})
		}
	}
}

// staticLoads makes a round of the same requests to a file with the answer that s gives.
func (r *rig) staticLoads(s *server, tables shelf, readers, loads int) (round, error) {
	answer, err := s.control().get(tables.paths[0])
	if err != nil {
		return nil, err
	}
	conns, err := r.staticFile(answer)
	read := tables.reading(loads)
	return func() (sample, error) {
		return together(readers, func(reader int, own *sample) { read(reader, &conns[reader], own) }), nil
	}, err
}

func loadTables(r *rig) error {
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	tables, err := f.catalog.freshShelf(r.size.readTables)
	if err != nil {
		return err
	}
	static, err := r.staticLoads(f.catalog, tables, writers, r.size.loads)
	if err != nil {
		return err
	}
	return r.compare("Load table, 16 readers, tables of one snapshot", []contender{
		{icefork, rate, func() (sample, error) { return f.catalog.load(writers, tables.reading(r.size.loads)), nil }},
		{floor, rate, static},
	}, beside(floor))
}
