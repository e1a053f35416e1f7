package catalog

import (
	"context"
)

// Reach is where in storage a caller may go for one table: canonical folders, without a final slash.
type Reach struct {
	// Read includes Write.
	Read, Write []string
}

// Reach returns the folders of the table of that name. With a UUID, it may also be one that was staged there and is not yet committed.
func (c *Catalog) Reach(ctx context.Context, name Name, uuid string) (reach Reach, err error) {
	if uuid == "" {
		table, err := c.LoadTable(ctx, name)
		if err != nil {
			return reach, err
		}
		uuid = table.Metadata.UUID
	}
	folders, err := c.lake.Store().View().FoldersOf(ctx, uuid)
	for _, folder := range folders {
		reach.Read = append(reach.Read, folder.Location)
	}
	if key, invalid := keyOf("table", name.Identifier); invalid == nil {
		if _, refused := c.lake.Writable(ctx, name.Ref, key); refused == nil {
			reach.Write = reach.Read
		}
	}
	return reach, err
}
