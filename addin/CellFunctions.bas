Attribute VB_Name = "CellFunctions"
' What the generated CM_ functions share. This module's names stay out of the function wizard.
Option Explicit
Option Private Module

Private Const MINUTES_BETWEEN_STARTS As Long = 10

Private described As Boolean
' Kept, because xlwings reads all its settings again each time that it is asked for this.
Private server As Object
' xlwings waits two minutes for a Python that does not start, and would do so for every cell.
Private startFailure As String
Private nextStart As Date
Private isStartingServer As Boolean

Public Function CallCellFunction(ByVal arguments As Variant) As Variant
    #If Mac Then
        CallCellFunction = "#cmcore: Cell functions need Excel for Windows. Use the Compute button."
    #Else
        If server Is Nothing And Now >= nextStart Then StartServer
        If server Is Nothing Then
            CallCellFunction = Left$("#cmcore: " & startFailure, 255)
            Exit Function
        End If
        On Error GoTo failed
        ' Given the user's workbook, xlwings would take a sheet named *.py in it for code.
        CallCellFunction = server.CallUDF("cmcore.excel.adapter", "call", arguments, ThisWorkbook, Application.Caller)
        Exit Function
failed:
        Set server = Nothing
        CallCellFunction = Left$("#cmcore: " & Replace(PlainFailure(Err.Description), vbLf & vbLf, ". "), 255)
    #End If
End Function

Private Sub StartServer()
    On Error GoTo failed
    isStartingServer = True
    Set server = XLPy
    isStartingServer = False
    Exit Sub
failed:
    isStartingServer = False
    startFailure = "Excel could not start Python. In a terminal, run: cmcore addin doctor. " & Err.Description
    nextStart = DateAdd("n", MINUTES_BETWEEN_STARTS, Now)
End Sub

' Any workbook's formulas can call an add-in's functions, even where macros are off. So whatever
' reaches programs, scripts or files asks this first. Only the server's start may do so for a cell.
Public Function IsFromFormula() As Boolean
    If isStartingServer Then Exit Function
    On Error Resume Next
    IsFromFormula = (TypeName(Application.Caller) = "Range")
End Function

Public Sub AllowServerStart()
    nextStart = 0
End Sub

' Excel refuses MacroOptions while no workbook is visible, so this is tried until it works.
Public Sub DescribeFunctionsOnce()
    If described Then Exit Sub
    On Error Resume Next
    DescribeFunctions
    described = (Err.Number = 0)
    ThisWorkbook.Saved = True
End Sub
