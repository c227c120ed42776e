package pack

// Sweeps lists the packs afresh, and counts the sweeps that a [Remote] has seen. A folder has none.
func (s *Store) Sweeps() (uint64, error) {
	err := s.refresh()
	return s.current.Load().sweeps, err
}
