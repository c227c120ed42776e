//go:build !linux

package disk

func startWriteBack(int, int64, int64) {}

func uncache(int, int64, int64) error { return nil }
