package server

import (
	"github.com/klauspost/compress/gzhttp"
	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/backup"
	"github.com/icefork/icefork/spec/fault"
)

// maxBackups is low because each holds one of the database's connections for as long as its client takes.
const maxBackups = 2

var errBackingUp = fault.Unavailable.Errorf(
	"the server is sending %d backups, which is its limit; try again when one has ended", maxBackups)

func serveBackup(lake *branching.Lake, authenticated bool) echo.HandlerFunc {
	turns := semaphore.NewWeighted(maxBackups)
	return func(c echo.Context) error {
		if err := administer(c, authenticated, "back up the lake"); err != nil {
			return err
		}
		if !turns.TryAcquire(1) {
			return errBackingUp
		}
		defer turns.Release(1)
		response := c.Response()
		response.Before(func() {
			// Until the first byte, the answer may still be an error.
			if header := response.Header(); header.Get(echo.HeaderContentType) == "" {
				header.Set(echo.HeaderContentType, echo.MIMEOctetStream)
				header.Set(echo.HeaderCacheControl, "no-store")
				header.Set(gzhttp.HeaderNoCompression, "1")
			}
		})
		return backup.Write(c.Request().Context(), lake, response)
	}
}
