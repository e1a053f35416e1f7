package tableio

import (
	"container/list"
	"sync"
)

const writtenCacheBytes = 64 << 20

// writtenFiles holds the documents that this server wrote last. The cache of what was read
// admits by how often a file was used, and so would refuse the one that the next commit needs.
type writtenFiles struct {
	mu         sync.Mutex
	byLocation map[string]*list.Element
	// byUse holds each writtenFile, the one last used first.
	byUse  list.List
	weight int
}

type writtenFile struct {
	document
	location, previous string
}

// add forgets the last version but one. The last is still being read until the commit is done.
func (w *writtenFiles) add(file writtenFile) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := w.byLocation[file.previous]; last != nil {
		w.remove(last.Value.(writtenFile).previous)
	}
	w.byLocation[file.location] = w.byUse.PushFront(file)
	for w.weight += weightOf(file); w.weight > writtenCacheBytes && w.byUse.Len() > 1; {
		w.remove(w.byUse.Back().Value.(writtenFile).location)
	}
}

// get returns nil for a file that is not held.
func (w *writtenFiles) get(location string) any {
	w.mu.Lock()
	defer w.mu.Unlock()
	held := w.byLocation[location]
	if held == nil {
		return nil
	}
	w.byUse.MoveToFront(held)
	return held.Value.(writtenFile).document
}

func (w *writtenFiles) forget(location string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.remove(location)
}

func (w *writtenFiles) remove(location string) {
	if held := w.byLocation[location]; held != nil {
		w.weight -= weightOf(w.byUse.Remove(held).(writtenFile))
		delete(w.byLocation, location)
	}
}
