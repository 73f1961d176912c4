"""Self-contained HTML pages, built from tables and charts. The live page shares their styles and chart code."""
