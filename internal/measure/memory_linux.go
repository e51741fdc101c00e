package measure

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// roomUnderUlimit returns how large the heap can grow under ulimit -v and ulimit -d.
// The first also counts the gigabyte or two of addresses that the runtime reserves and never uses.
func roomUnderUlimit() (uint64, error) {
	var addresses, data unix.Rlimit
	statm, err := os.ReadFile("/proc/self/statm")
	err = cmp.Or(err, unix.Getrlimit(unix.RLIMIT_AS, &addresses), unix.Getrlimit(unix.RLIMIT_DATA, &data))
	if err != nil {
		return 0, err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return 0, err
	}
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	reserved := pages*uint64(os.Getpagesize()) - m.HeapSys
	return min(addresses.Cur-min(reserved, addresses.Cur), data.Cur), nil
}
