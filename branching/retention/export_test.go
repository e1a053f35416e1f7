package retention

import "time"

// RetryAtOnce makes a job's pauses too short to notice.
func (k *Keeper) RetryAtOnce() { k.retryPause = 10 * time.Microsecond }
