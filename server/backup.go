package server

import (
	"github.com/klauspost/compress/gzhttp"
	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/backup"
	"github.com/icefork/icefork/spec/fault"
)

// maxBackups is low because each backup holds a database connection until its client has read all of it.
const maxBackups = 2

var errTooManyBackups = fault.Unavailable.Errorf(
	"the server is sending %d backups, which is its limit; try again when one has ended", maxBackups)

func serveBackup(lake *branching.Lake) echo.HandlerFunc {
	slots := semaphore.NewWeighted(maxBackups)
	return func(c echo.Context) error {
		if err := access.Of(c.Request().Context()).Administer("back up the lake"); err != nil {
			return err
		}
		if !slots.TryAcquire(1) {
			return errTooManyBackups
		}
		defer slots.Release(1)
		response := c.Response()
		response.Before(func() {
			// Set the headers at the first byte, since until then the response may still be an error.
			header := response.Header()
			if header.Get(echo.HeaderContentType) == "" {
				header.Set(echo.HeaderContentType, echo.MIMEOctetStream)
				header.Set(echo.HeaderCacheControl, "no-store")
				header.Set(gzhttp.HeaderNoCompression, "1")
			}
		})
		return backup.Write(c.Request().Context(), lake, response)
	}
}
