//go:build !linux

package measure

import "errors"

func roomUnderUlimit() (uint64, error) { return 0, errors.ErrUnsupported }
