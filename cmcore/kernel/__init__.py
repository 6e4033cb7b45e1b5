"""The mathematics, in NumPy and SciPy on immutable inputs. It knows no file or printing."""
