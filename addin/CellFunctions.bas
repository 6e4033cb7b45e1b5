Attribute VB_Name = "CellFunctions"
' What the generated CM_ functions share. This module's names stay out of the function wizard.
Option Explicit
Option Private Module

Private described As Boolean
' Kept, because xlwings reads all its settings again each time that it is asked for this.
Private server As Object

Public Function CallCellFunction(ByVal arguments As Variant) As Variant
    #If Mac Then
        CallCellFunction = "#cmcore: Cell functions need Excel for Windows. Use the Compute button."
    #Else
        On Error GoTo failed
        If server Is Nothing Then Set server = XLPy
        CallCellFunction = server.CallUDF("cmcore.excel.adapter", "call", arguments, ActiveWorkbook, Application.Caller)
        Exit Function
failed:
        Set server = Nothing
        CallCellFunction = "#cmcore: " & Replace(PlainFailure(Err.Description), vbLf & vbLf, ". ")
    #End If
End Function

' Excel refuses MacroOptions while no workbook is visible, so this is tried until it works.
Public Sub DescribeFunctionsOnce()
    If described Then Exit Sub
    On Error Resume Next
    DescribeFunctions
    described = (Err.Number = 0)
    ThisWorkbook.Saved = True
End Sub
