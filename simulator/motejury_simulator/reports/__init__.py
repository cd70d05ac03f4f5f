"""An experiment's self-contained HTML report, and the page that a scan's report shares."""
