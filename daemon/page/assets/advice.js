/** @type {Record<string, string>} The first step for a finding, by its title. docs/alerts.md has the rest. */
export const ADVICE = {
  'Oversubscribed': 'Queues take turns, which slows every workload here. Lower GPU_MAX_HW_QUEUES, run fewer processes, or move one.',
  'Processes conflict': 'They take turns, which slows them all. Give them separate GPUs or partitions.',
  'Copy slots used up': 'The next copy queue will be refused. Run fewer processes here.',
  'Ring nearly full': 'Work is submitted faster than it runs. Check that packets are still being consumed.',
  'Evicted': 'The driver is moving its memory. Check for full VRAM, NUMA balancing and swap.',
  'No progress': 'Low power on a busy GPU points to a hang. Look for a rank that differs or is gone.',
  'Idle holder': 'Ask its owner. Forgotten notebooks and leftover ranks are the usual cases.',
  'Down': 'Unless it is back within a minute or two, drain the node, save the kernel log and reboot.',
  'Partitions missing': 'Drain the node and set the partition mode again.',
  'Uncorrectable ECC': 'Results from this GPU are suspect. Drain the node and reboot.',
  'Partly unreadable': 'The last table gives the reason and the remedy.',
  'Throttled': 'One hot GPU points to its heat sink; all of them, to the fans or the inlet air.',
  'Narrow PCIe link': 'Unless the slot is wired that way, power-cycle the node and then reseat the card.',
  'XGMI link down': 'Collectives run slowly or hang. Drain the node and power-cycle it.',
  'PTL differs': 'A job that spans GPUs runs at the pace of the slowest. A profiler turns the limiter off while it runs.',
  'Reset': 'Work that was running is lost. The events show what came before.',
};
